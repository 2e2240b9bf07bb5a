import type { JSX } from 'preact';
import { useEffect, useMemo, useRef } from 'preact/hooks';
import { SELECTOR_FORMS } from '../../model/labels.js';
import type { Resource } from '../snapshot.js';

interface Props {
  text: string;
  isValid: boolean;
  resources?: Resource[];
  onChange: (text: string) => void;
}

export function Filter({ text, isValid, resources, onChange }: Props): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    const focusOnSlash = (event: KeyboardEvent): void => {
      if (event.key !== '/' || event.ctrlKey || event.metaKey || event.target === input.current) return;
      event.preventDefault();
      input.current?.focus();
    };
    addEventListener('keydown', focusOnSlash);
    return () => removeEventListener('keydown', focusOnSlash);
  }, []);
  const known = useMemo(() => {
    const pairs = resources?.flatMap(({ labels = {} }) => Object.entries(labels).map((pair) => pair.join('=')));
    return [...new Set(pairs)].sort();
  }, [resources]);
  return (
    <div class="filter" role="search">
      <input
        ref={input}
        type="search"
        list="known-labels"
        value={text}
        placeholder="Filter by label, such as env=prod"
        aria-label="Filter by label"
        aria-keyshortcuts="/"
        aria-invalid={!isValid}
        aria-describedby="filter-hint"
        autocapitalize="off"
        spellcheck={false}
        onInput={({ currentTarget }) => onChange(currentTarget.value)}
      />
      <datalist id="known-labels">
        {known.map((pair) => (
          <option key={pair} value={pair} />
        ))}
      </datalist>
      <small id="filter-hint">{!isValid && `Not applied. ${SELECTOR_FORMS}`}</small>
    </div>
  );
}
