import type { JSX } from 'preact';
import { ALL_KINDS } from '../../model/ref.js';
import type { Resource, ShownProblem } from '../snapshot.js';
import { Facts, RefLinks, Section, Sign, useFirst, type Fact } from './parts.js';
import type { ProblemGroup } from './problem-groups.js';
import { When } from './time.js';
import { counted, joined } from './words.js';

const RANKS = ['Needs a person', 'Degraded', 'Muster keeps trying'] as const;

const isPool = ({ kind }: Resource): boolean => kind === 'Pool';

export function Problems({ groups }: { groups: ProblemGroup[] }): JSX.Element {
  const [shown, more] = useFirst(groups, 6);
  return (
    <Section title="Problems">
      <div class="stack">
        {shown.map((group) => (
          <Problem key={group.key} group={group} />
        ))}
      </div>
      {more}
    </Section>
  );
}

function Problem({ group: { example, resources, rank, isFailure, since } }: { group: ProblemGroup }): JSX.Element {
  const { problem, cloud } = example;
  const counts = ALL_KINDS.map((kind) => {
    const count = resources.filter((each) => each.kind === kind).length;
    return count && counted(count, kind.toLowerCase());
  });
  const [nextAttemptAt] = resources.flatMap((each) => each.problem.nextAttemptAt ?? []).sort();
  const differs = resources.some((each) => each.problem.message !== problem.message);
  const refs = [...resources.filter(isPool), ...resources.filter((each) => !isPool(each))].map(({ ref }) => ref);
  return (
    <article class={`card problem ${isFailure ? 'bad' : 'warn'}`}>
      <header>
        <Sign state={isFailure ? 'failing' : 'waiting'} />
        <h3>{problem.reason}</h3>
        <span class="tag">{RANKS[rank]}</span>
        <span class="dim aside">
          {joined([...counts, cloud && `cloud ${cloud}`])}
          {since && [' · began ', <When key="since" at={since} />]}
        </span>
      </header>
      {problem.message && (
        <p>
          {differs && <span class="dim">{example.ref}: </span>}
          {problem.message}
        </p>
      )}
      <Facts
        facts={[...adviceOf({ ...problem, nextAttemptAt }), ['Affects', <RefLinks key="refs" refs={refs} most={5} />]]}
      />
    </article>
  );
}

export function adviceOf({ fault, remedy, nextAttemptAt }: ShownProblem): Fact[] {
  return [
    ['The cloud said', fault && <samp>{fault}</samp>],
    ['Remedy', <strong key="remedy">{remedy}</strong>],
    ['Next attempt', nextAttemptAt && <When at={nextAttemptAt} ahead />],
  ];
}
