import type { JSX } from 'preact';
import { useEffect, useMemo } from 'preact/hooks';
import { parseSelector } from '../../model/labels.js';
import type { Snapshot } from '../snapshot.js';
import { Detail } from './detail.js';
import { Filter } from './filter.js';
import { select } from './fleet.js';
import { noticeOf } from './notice.js';
import { Overview } from './overview.js';
import { Sign } from './parts.js';
import { groupProblems } from './problem-groups.js';
import { useNow, When } from './time.js';
import { useLocation } from './use-location.js';
import { usePolled } from './use-polled.js';
import { qualified, verdictOf } from './verdict.js';

export function App(): JSX.Element {
  const polled = usePolled<Snapshot>('api/fleet');
  const { value: snapshot, readAtMs } = polled;
  const { filter, setFilter, openRef, close } = useLocation();
  const selector = useMemo(() => (filter.trim() ? parseSelector(filter) : []), [filter]);
  const all = snapshot?.resources;

  // Thousands of members are drawn again only when they change, and not at each tick of the clock.
  const view = useMemo(() => {
    const resources = select(all ?? [], selector ?? []);
    const problems = groupProblems(resources);
    const overview = snapshot && <Overview snapshot={snapshot} resources={resources} problems={problems} />;
    return { overview, verdict: verdictOf(snapshot, resources, problems) };
  }, [snapshot, all, selector]);

  const notice = noticeOf(polled, useNow());
  const isStale = notice?.isStale ?? false;
  const { title, detail, state } = qualified(view.verdict, notice, all !== undefined);
  const tabTitle = notice?.title ?? title;
  useEffect(() => void (document.title = `${tabTitle} · Muster`), [tabTitle]);

  return (
    <>
      <header class="top">
        <span class="brand">
          <img src="icon.svg" alt="" width={18} height={18} /> Muster <small>{snapshot?.namespace}</small>
        </span>
        <Filter text={filter} isValid={selector !== undefined} resources={all} onChange={setFilter} />
      </header>
      <div class="notices">
        {notice && (
          <div class={`notice ${isStale ? 'bad' : 'warn'}`}>
            <span role="alert">
              <strong>{notice.title}.</strong> {notice.text}
            </span>
          </div>
        )}
      </div>
      <main class={isStale ? 'stale' : undefined}>
        <div class="verdict">
          <h1 aria-live="polite">
            {state && <Sign state={state} />}
            {title}
          </h1>
          <p class="dim">{detail}</p>
          {readAtMs !== undefined && (
            <p class="dim aside">{isStale ? ['Last read ', <When key="read" at={readAtMs} />] : 'Updates by itself'}</p>
          )}
        </div>
        {view.overview}
      </main>
      {openRef && (
        <Detail
          openRef={openRef}
          listed={all?.find(({ ref }) => ref === openRef)}
          isStale={isStale}
          workflowsUrl={snapshot?.workflowsUrl}
          onClose={close}
        />
      )}
    </>
  );
}
