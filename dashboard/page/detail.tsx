import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { poolRef } from '../../model/ref.js';
import type { StoryEntry } from '../../model/status.js';
import type { Resource, Story } from '../snapshot.js';
import { Facts, LabelList, Phase, RefLink, RefLinks, type Fact } from './parts.js';
import { adviceOf } from './problems.js';
import { stateOf } from './state.js';
import { When } from './time.js';
import { usePolled } from './use-polled.js';
import { joined } from './words.js';

interface Props {
  openRef: string;
  /** From the snapshot, which needs no worker. */
  listed?: Resource;
  isStale: boolean;
  workflowsUrl?: string;
  onClose: () => void;
}

const CLOCK = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });

/** The browser's own dialog keeps the focus inside, closes on Escape and gives the focus back. */
export function Detail({ onClose, ...props }: Props): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const closeButton = useRef<HTMLButtonElement>(null);
  useLayoutEffect(() => {
    if (!dialog.current?.open) dialog.current?.showModal();
    closeButton.current?.focus();
  }, [props.openRef]);
  const close = (): void => dialog.current?.close();
  return (
    <dialog
      ref={dialog}
      aria-labelledby="detail-title"
      onClose={onClose}
      onClick={({ target }) => target === dialog.current && close()}
    >
      <div class="panel">
        <header>
          <h2 id="detail-title">{props.openRef}</h2>
          <button ref={closeButton} type="button" class="aside" onClick={close}>
            Close
          </button>
        </header>
        <Content key={props.openRef} {...props} />
      </div>
    </dialog>
  );
}

function Content({ openRef, listed, isStale, workflowsUrl }: Omit<Props, 'onClose'>): JSX.Element {
  const { value: story, isLost } = usePolled<Story>(`api/stories/${openRef}`);
  // A member's own answer lacks its pool's labels, and whether it is outdated.
  const resource = story?.resource ? { labels: listed?.labels, outdated: listed?.outdated, ...story.resource } : listed;
  const problem = resource?.problem;
  return (
    <>
      {(isStale || isLost) && <p class="warning">Stale: this may have changed since it was read.</p>}
      <p class="lead">
        {resource && <Phase of={resource} />}
        {workflowsUrl && (
          <a href={workflowsUrl + encodeURIComponent(openRef)} target="_blank" rel="noreferrer">
            Open in the Temporal UI
          </a>
        )}
      </p>
      {problem && (
        <div class={`card problem ${stateOf(resource) === 'failing' ? 'bad' : 'warn'}`}>
          <h3>{problem.reason}</h3>
          <p>{problem.message}</p>
          <Facts facts={[...adviceOf(problem), ['Request', problem.requestId]]} />
        </div>
      )}
      {resource && <Facts facts={factsOf(resource)} />}
      <h3>
        Story <small>newest first</small>
      </h3>
      {!story && !isLost && <p class="dim">Asking a worker…</p>}
      {story?.failure && (
        <p class="warning">
          {story.failure.message} {story.failure.nextStep}
        </p>
      )}
      <ol class="story">{story?.entries?.map((entry, index) => <Entry key={index} {...entry} />).reverse()}</ol>
    </>
  );
}

function factsOf(resource: Resource): Fact[] {
  const { pool, lease, terms, labels, createdAt, keptUntil, replicas } = resource;
  const counts = Object.entries(replicas ?? {}).map(([name, count]) => count > 0 && `${count} ${name}`);
  return [
    ['Doing', resource.step],
    ['Cloud', resource.cloud],
    ['Pool', pool && <RefLink to={poolRef(pool)} />],
    ['Members', joined(counts)],
    ['Held by', lease && <RefLink to={lease} />],
    ['Asked for', terms && `${terms.count} of ${terms.pools.map(poolRef).join(' or ')}`],
    ['Holds', terms?.machines[0] && <RefLinks refs={terms.machines} most={10} />],
    ['Expires', terms?.expiresAt && <When at={terms.expiresAt} ahead />],
    ['Addresses', resource.addresses?.join(', ')],
    ['Image', resource.image],
    ['Flavor', resource.flavor],
    ['Zone', resource.zone],
    ['Server', resource.serverId],
    ['Node', resource.nodeUuid],
    ['In Ironic', joined([resource.provisionState, resource.powerState])],
    ['Created', createdAt && <When at={createdAt} />],
    ['To be deleted', keptUntil && <When at={keptUntil} ahead />],
    ['Drifted in', resource.drifted?.join(', ')],
    ['Warnings', resource.warnings?.join(' ')],
    ['Labels', labels && <LabelList labels={labels} />],
  ];
}

function Entry({ at, text, reason, by, revision, changed }: StoryEntry): JSX.Element {
  const about = [by && `by ${by}`, revision && `revision ${revision}`, changed?.[0] && `changed ${changed.join(', ')}`];
  return (
    <li class={reason && 'failed'}>
      {reason && !text.includes(reason) && <strong>{reason}: </strong>}
      {text}
      <small>
        <time dateTime={at}>{CLOCK.format(new Date(at))}</time>
        {about.some(Boolean) && ` · ${joined(about)}`}
      </small>
    </li>
  );
}
