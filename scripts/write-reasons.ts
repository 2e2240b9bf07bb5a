// Writes docs/reasons.md from the table that the workflows use.
import { writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { format } from 'prettier';
import { REASONS } from '../model/reasons.js';

export const REASONS_PAGE = fileURLToPath(new URL('../docs/reasons.md', import.meta.url));

const GROUPS = [
  ['Temporary problems', 'call', false, 'Nothing is undone, and Muster repeats the call at intervals of at most 30 s.'],
  [
    'Blocked calls',
    'call',
    true,
    'These problems need a person to act, so the phase is Blocked. Nothing is undone, and Muster repeats the call at intervals of at most 2 minutes.',
  ],
  [
    'Failed attempts',
    'attempt',
    false,
    'Muster undoes the attempt to build the machine, and tries again after a backoff. A machine that has been Ready is kept instead, in the phase Degraded. A machine that is waiting for quota is in the phase Waiting.',
  ],
  [
    'Conflicts',
    'attempt',
    true,
    'Muster handles these like failed attempts, but the phase is Blocked, because the problem will not go away by itself.',
  ],
] as const;

export function reasonsPage(): Promise<string> {
  const sections = GROUPS.map(([title, repeat, needsPerson, meaning]) => {
    const rows = Object.entries(REASONS)
      .filter(([, info]) => info.repeat === repeat && info.needsPerson === needsPerson)
      .map(([reason, { remedy }]) => `| \`${reason}\` | ${remedy} |`);
    return `## ${title}\n\n${meaning}\n\n| Reason | Remedy |\n| - | - |\n${rows.join('\n')}`;
  });
  const intro = [
    "Every problem in a resource's status has one of these reasons. The reason is also in the Temporal search attribute `MusterReason`. The problem's own `remedy` is often more specific than the general remedy listed here.",
    "The reasons are grouped by what Muster does next. A few problems are handled differently from their reason's group: a 5xx from a webhook is temporary, and a locked server blocks its delete. In every group, `muster retry` tries again at once.",
  ].join('\n\n');
  return format(
    ['<!-- Written by `npm run reasons` from model/reasons.ts. -->', '# Reasons', intro, ...sections].join('\n\n'),
    { parser: 'markdown' },
  );
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await writeFile(REASONS_PAGE, await reasonsPage());
