// The small pieces that several sections use.
import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Labels } from '../../model/labels.js';
import type { Resource } from '../snapshot.js';
import { stateOf, type State } from './state.js';
import { number } from './words.js';

export function Section(props: { title: string; note?: string; children: ComponentChildren }): JSX.Element {
  return (
    <section aria-label={props.title}>
      <h2>
        {props.title} {props.note && <small>{props.note}</small>}
      </h2>
      {props.children}
    </section>
  );
}

export function Sign({ state }: { state: State }): JSX.Element {
  return <span class={`sign ${state}`} aria-hidden="true" />;
}

export function Phase({ of }: { of: Resource }): JSX.Element {
  return (
    <span class="phase">
      <Sign state={stateOf(of)} />
      {of.phase}
      {of.paused && <span class="tag">paused</span>}
      {of.protected && <span class="tag">protected</span>}
      {of.outdated && <span class="tag">outdated</span>}
    </span>
  );
}

/** Opens the resource's story. */
export function RefLink({ to, children }: { to: string; children?: ComponentChildren }): JSX.Element {
  return <a href={`#${to}`}>{children ?? to}</a>;
}

export function RefLinks({ refs, most }: { refs: string[]; most: number }): JSX.Element {
  const [shown, more] = useFirst(refs, most);
  return (
    <span class="refs">
      {shown.map((ref) => (
        <RefLink key={ref} to={ref} />
      ))}
      {more}
    </span>
  );
}

/** The first few items, and a button for the rest. */
export function useFirst<T>(items: T[], most: number): [T[], JSX.Element | false] {
  const [showsAll, setShowsAll] = useState(false);
  const button = items.length > most && (
    <button key="more" type="button" class="more" aria-expanded={showsAll} onClick={() => setShowsAll(!showsAll)}>
      {showsAll ? 'Show fewer' : `Show ${number(items.length - most)} more`}
    </button>
  );
  return [showsAll ? items : items.slice(0, most), button];
}

export function LabelList({ labels = {} }: { labels?: Labels }): JSX.Element {
  return (
    <span class="labels">
      {Object.entries(labels).map(([key, value]) => (
        <span key={key} class="label">{`${key}=${value}`}</span>
      ))}
    </span>
  );
}

export type Fact = [name: string, value: ComponentChildren];

/** Leaves out the facts that have no value. */
export function Facts({ facts }: { facts: Fact[] }): JSX.Element {
  return (
    <dl>
      {facts
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
