import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Resource } from '../snapshot.js';
import { stateOf } from './state.js';

const MOST_NAMED = 24;
const MOST_ROOMY = 300;

/** One tab stop, however many members there are. The arrow keys move within it. */
export function MemberGrid({ pool, members }: { pool: string; members: Resource[] }): JSX.Element {
  const grid = useRef<HTMLDivElement>(null);
  const [current, setCurrent] = useState({ ref: '', index: 0 });
  const found = members.findIndex(({ ref }) => ref === current.ref);
  const stop = found >= 0 ? found : Math.min(current.index, members.length - 1);
  const cellAt = (index: number): HTMLElement | undefined => grid.current?.children[index] as HTMLElement | undefined;

  // If the member that has the focus is deleted, its neighbour takes it.
  const hadFocus = grid.current?.contains(document.activeElement);
  useLayoutEffect(() => {
    if (hadFocus && document.activeElement === document.body) cellAt(stop)?.focus({ preventScroll: true });
  });

  const onFocusIn = ({ target }: Event): void => {
    const index = [...grid.current!.children].indexOf(target as Element);
    setCurrent({ ref: members[index]?.ref ?? '', index });
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const columns = getComputedStyle(grid.current!).gridTemplateColumns.split(' ').length;
    const targets: Record<string, number> = {
      ArrowLeft: stop - 1,
      ArrowRight: stop + 1,
      ArrowUp: stop - columns,
      ArrowDown: stop + columns,
      Home: 0,
      End: members.length - 1,
    };
    const target = targets[event.key];
    if (target === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    cellAt(target)?.focus();
  };

  const size = members.length <= MOST_NAMED ? 'named' : members.length <= MOST_ROOMY ? 'roomy' : 'dense';
  return (
    <div
      ref={grid}
      class={`members ${size}`}
      role="toolbar"
      aria-label={`Members of ${pool}`}
      onFocusIn={onFocusIn}
      onKeyDown={onKeyDown}
    >
      {members.map((member, index) => {
        const state = stateOf(member);
        const { ref, name, outdated, lease, problem } = member;
        const label = [`${name}: ${state}`, problem?.reason, lease, outdated && 'outdated'].filter(Boolean).join(', ');
        return (
          <a
            key={ref}
            href={`#${ref}`}
            class={`sign ${state}${outdated ? ' outdated' : ''}`}
            tabIndex={index === stop ? 0 : -1}
            title={label}
            aria-label={label}
          >
            {size === 'named' && name.slice(pool.length + 1)}
          </a>
        );
      })}
    </div>
  );
}
