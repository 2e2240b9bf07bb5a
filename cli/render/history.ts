import type { Revision, SpecChange } from '../../client/index.js';
import { table } from './table.js';
import { colorsFor } from './terminal.js';

const colors = colorsFor(process.stdout);

export function renderHistory(revisions: Revision[]): string[] {
  const rows = revisions.flatMap(({ revision, at, by = '-', action, restores, changes }) => {
    const [first = revision === 1 ? 'the first spec' : '', ...others] = changes.map(describeChange);
    const what = restores === undefined ? action : `${action} to ${restores}`;
    return [
      [String(revision), at?.replace(/\.\d+Z$/, 'Z') ?? '-', by, what, first],
      ...others.map((change) => ['', '', '', '', change]),
    ];
  });
  return table([['REVISION', 'WHEN', 'WHO', 'HOW', 'CHANGES'].map(colors.dim), ...rows]);
}

function describeChange({ key, from, to }: SpecChange): string {
  const show = (value: unknown): string => (typeof value === 'string' ? value : (JSON.stringify(value) ?? '(none)'));
  return `${key}: ${show(from)} -> ${show(to)}`;
}
