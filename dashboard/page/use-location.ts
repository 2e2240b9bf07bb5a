// The filter and the open resource are in the address, so a view can be bookmarked and passed on.
import { useCallback, useEffect, useState } from 'preact/hooks';
import { parseRef } from '../../model/ref.js';

const FILTER = 'l';

export interface Place {
  filter: string;
  openRef?: string;
  setFilter: (filter: string) => void;
  close: () => void;
}

export function useLocation(): Place {
  const [href, setHref] = useState(location.href);
  useEffect(() => {
    const follow = (): void => setHref(location.href);
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);
  const edit = useCallback((change: (url: URL) => void) => {
    const url = new URL(location.href);
    change(url);
    history.replaceState(null, '', url);
    setHref(url.href);
  }, []);
  const setFilter = useCallback(
    (filter: string) => edit((url) => (url.search = filter && new URLSearchParams({ [FILTER]: filter }).toString())),
    [edit],
  );
  const { searchParams, hash } = new URL(href);
  return {
    filter: searchParams.get(FILTER) ?? '',
    openRef: parseRef(hash.slice(1)) && hash.slice(1),
    setFilter,
    close: () => edit((url) => (url.hash = '')),
  };
}
