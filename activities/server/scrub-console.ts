// A console shows whatever a boot script prints, and these lines end up in a workflow's history.
import { stripVTControlCharacters } from 'node:util';
import { redact } from '../../common/redact.js';
import { withoutControls } from '../../model/text.js';

const LONGEST_LINE = 300;
/** Shorter lines of a secret file, such as `runcmd:`, are no secret and would blank much else. */
const SHORTEST_SECRET_LINE = 12;

const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY-----[^]*?(-----END [A-Z ]*PRIVATE KEY-----|$)/g;
/** cloud-init prints `USER:PASSWORD` lines below this, when it has made up passwords. */
const RANDOM_PASSWORDS = /(Set the following 'random' passwords *\n+)(?:\S+:\S+ *\n+)*(?:\S+:\S+ *$)?/g;
/** Each keeps its first group, and loses the rest. */
const SECRET_SHAPES = [
  /(\b(?:Bearer|Basic) )[\w.~+/=-]{12,}/g,
  /((?:pass(?:word|wd|phrase)?|secret|token|credentials?|(?:api|access|private|[_-])key)["']? {0,40}[=:] {0,40})(?:"[^"]*"|'[^']*'|\S+)/gi,
  /(--[\w-]{0,40}(?:password|secret|token|key) )\S+/gi,
  /(:\/\/[^/@:\s]*:)[^/@\s]+(?=@)/g,
  // A Kubernetes bootstrap token, and a JSON Web Token.
  /()\b[a-z0-9]{6}\.[a-z0-9]{16}\b/g,
  /()\beyJ[\w-]{10,}\.[\w.-]+/g,
];
const LONG_WORD = /[\w+/=.-]{12,}/g;

/** With `hasUnknownSecrets`, every long word with a digit or an inner capital is taken for a secret too. */
export function scrubConsole(
  output: string,
  secrets: readonly string[],
  { hasUnknownSecrets }: { hasUnknownSecrets: boolean },
): string[] {
  // Controls go first, as a colour in the middle of a secret would hide the secret from the search.
  const plain = output.split('\n').map((line) => withoutControls(stripVTControlCharacters(line).replaceAll('\t', ' ')));
  const secretLines = secrets.flatMap((secret) => secret.split('\n').map((line) => line.trim()));
  const known = [...secrets, ...secretLines.filter((line) => line.length >= SHORTEST_SECRET_LINE)];
  const text = redact(
    plain.join('\n').replace(PRIVATE_KEY, '***').replace(RANDOM_PASSWORDS, '$1***\n'),
    known,
  ).trimEnd();
  return (text === '' ? [] : text.split('\n')).map((line) => {
    // Cut twice: early so that the search is quick, and last so that no half of a secret is left.
    const shaped = SECRET_SHAPES.reduce(
      (rest, shape) => rest.replace(shape, '$1***'),
      line.slice(0, 10 * LONGEST_LINE),
    );
    const clean = hasUnknownSecrets
      ? shaped.replace(LONG_WORD, (word) => (/\d|.[A-Z]/.test(word) ? '***' : word))
      : shaped;
    return clean.length > LONGEST_LINE ? `${clean.slice(0, LONGEST_LINE)}…` : clean;
  });
}
