import { distance } from 'fastest-levenshtein';
import { KINDS } from '../ref.js';
import { keysOf, shapesUnder, specShapes, type Path, type Shape } from './shape.js';

const simplify = (key: string): string => key.toLowerCase().replace(/[-_\s]/g, '');

/** The candidate that `word` is most likely a typo for. */
export function nearest(word: string, candidates: readonly string[]): string | undefined {
  const typed = simplify(word).slice(0, 64);
  const scored = candidates.map((candidate) => {
    const meant = simplify(candidate);
    const sharesStart =
      Math.min(typed.length, meant.length) >= 3 && (typed.startsWith(meant) || meant.startsWith(typed));
    const edits = distance(typed, meant);
    return { candidate, edits, close: sharesStart || edits <= (meant.length <= 3 ? 1 : Math.max(2, meant.length / 3)) };
  });
  return scored.filter(({ close }) => close).sort((a, b) => a.edits - b.edits)[0]?.candidate;
}

/** Where a key that was indented too little or too much belongs. */
function properPlace(key: string, parent: Path, root: Shape[]): string | undefined {
  const here = parent.reduce(shapesUnder, root);
  const below = keysOf(here).map((child) => [...parent, child]);
  const above = parent.map((_, depth) => parent.slice(0, depth)).reverse();
  const place = [...below, ...above].find((path) => keysOf(path.reduce(shapesUnder, root)).includes(key));
  return place && (place.length > 0 ? `under ${place.join('.')}` : 'at the top level');
}

/** What to tell someone who wrote `key` under `parent`, and the key that it seems to stand for. */
export function explainUnknownKey(key: string, parent: Path, kind: unknown): { message: string; meant?: string } {
  const keysFor = (someKind: unknown): string[] => keysOf(parent.reduce(shapesUnder, specShapes(someKind)));
  const otherKinds = KINDS.filter((other) => keysFor(other).includes(key));
  const place = properPlace(key, parent, specShapes(kind));
  if (keysFor(kind).includes(key)) return { message: 'cannot be given with the keys beside it; keep one form' };
  if (place) return { message: `unknown key here; it belongs ${place}` };
  if (otherKinds.length > 0) return { message: `unknown key here; it is for kind ${otherKinds.join(' or ')}` };
  const meant = nearest(key, keysFor(kind));
  if (meant) return { message: `unknown key; did you mean ${meant}?`, meant };
  return { message: `unknown key; the keys here are ${keysFor(kind).join(', ')}` };
}
