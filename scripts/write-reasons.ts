// Writes docs/reasons.md from the table that the workflows use.
import { writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { format } from 'prettier';
import { REASONS } from '../model/reasons.js';

export const REASONS_PAGE = fileURLToPath(new URL('../docs/reasons.md', import.meta.url));

const GROUPS = [
  ['Passing', 'call', false, 'Nothing is undone. The call is made again, at most 30 s apart.'],
  [
    'In the way',
    'call',
    true,
    'The phase is Blocked and nothing is undone. The call is made again, at most 2 minutes apart.',
  ],
  [
    'Failures',
    'attempt',
    false,
    'An attempt is undone and backs off. A machine that has been Ready is kept, as Degraded; one that waits for quota is Waiting.',
  ],
  ['Conflicts', 'attempt', true, 'Like a failure, but the phase is Blocked, as it will not pass by itself.'],
] as const;

export function reasonsPage(): Promise<string> {
  const sections = GROUPS.map(([title, repeat, needsPerson, meaning]) => {
    const rows = Object.entries(REASONS)
      .filter(([, info]) => info.repeat === repeat && info.needsPerson === needsPerson)
      .map(([reason, { remedy }]) => `| \`${reason}\` | ${remedy} |`);
    return `## ${title}\n\n${meaning}\n\n| Reason | Remedy |\n| - | - |\n${rows.join('\n')}`;
  });
  const intro =
    "Every problem has one of these reasons, which is also the search attribute `MusterReason`. Its own `remedy` is often more exact than the one here, and a few problems are treated like another group's: a webhook's 5xx is passing, and a locked server blocks its delete. `muster retry` ends any of these waits.";
  return format(
    ['<!-- Written by `npm run reasons` from model/reasons.ts. -->', '# Reasons', intro, ...sections].join('\n\n'),
    { parser: 'markdown' },
  );
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await writeFile(REASONS_PAGE, await reasonsPage());
