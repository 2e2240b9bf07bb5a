import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { poolRef } from '../../model/ref.js';
import type { Resource } from '../snapshot.js';
import type { PoolView } from './fleet.js';
import { MemberGrid } from './member-grid.js';
import { LabelList, Phase, RefLink, Section } from './parts.js';
import { stateOf, STATES, type State } from './state.js';
import { counted, joined, number } from './words.js';

type Subset = State | 'outdated';
const SUBSETS: Subset[] = [...STATES, 'outdated'];
const MOST_IN_NARROW_CARD = 120;

const isIn = (subset: Subset, member: Resource): boolean =>
  subset === 'outdated' ? Boolean(member.outdated) : stateOf(member) === subset;

export function Pools({ pools }: { pools: PoolView[] }): JSX.Element {
  return (
    <Section title="Pools">
      <div class="cards">
        {pools.map((view) => (
          <Pool key={view.name} {...view} />
        ))}
      </div>
    </Section>
  );
}

function Pool({ name, pool, members, waitingLeases }: PoolView): JSX.Element {
  const [subset, setSubset] = useState<Subset>();
  const ready = number(members.filter(({ phase }) => phase === 'Ready').length);
  const { replicas, cloud, image, flavor, warnings = [] } = pool ?? {};
  const hasLeased = members.some((member) => isIn('leased', member));
  const shown = subset ? members.filter((member) => isIn(subset, member)) : members;
  return (
    <article class={members.length > MOST_IN_NARROW_CARD ? 'card wide' : 'card'} aria-label={poolRef(name)}>
      <header>
        <h3>
          <RefLink to={poolRef(name)}>{name}</RefLink>
        </h3>
        {pool ? <Phase of={pool} /> : <span class="tag">no workflow</span>}
        <strong class="aside">{replicas ? `${ready} of ${number(replicas.wanted)} ready` : `${ready} ready`}</strong>
      </header>
      <p class="dim">
        {joined([cloud, image, flavor])} <LabelList labels={pool?.labels} />
      </p>
      <div class="legend">
        {SUBSETS.map((each) => {
          const count = members.filter((member) => isIn(each, member)).length;
          const isChosen = each === subset;
          return (
            (count > 0 || isChosen) && (
              <button
                key={each}
                type="button"
                title="Show only these"
                aria-pressed={isChosen}
                onClick={() => setSubset(isChosen ? undefined : each)}
              >
                <span class={`sign ${each}`} aria-hidden="true" />
                {`${number(count)} ${each === 'ready' && hasLeased ? 'unleased' : each}`}
              </button>
            )
          );
        })}
        <span class="dim">
          {joined([
            replicas?.drifted && `${number(replicas.drifted)} changed outside Muster`,
            waitingLeases && `${counted(waitingLeases, 'lease')} waiting`,
          ])}
        </span>
      </div>
      {shown.length > 0 ? <MemberGrid pool={name} members={shown} /> : <p class="dim">No {subset} members.</p>}
      {warnings.map((warning) => (
        <p key={warning} class="warning">
          Warning: {warning}
        </p>
      ))}
    </article>
  );
}
