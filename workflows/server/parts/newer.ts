// After a restore, a removal may go on although the name has been used again since. A part that was made after the
// removal was asked for shows that. Whoever made it has taken up the name's older parts too, so none of them is touched.
import type { UnusedPart } from '../../../protocol/parts.js';
import type { ServerContext } from '../state.js';

/** A create that was on its way when the removal was asked for makes a later part too, and that one is to go. */
export function notePartMadeBy({ data }: ServerContext, ms: number): void {
  data.partsMadeByMs = Math.max(data.partsMadeByMs ?? 0, ms);
}

/** A part that was made after this time is newer than the removal. */
export function removalCutoffMs({ data, intent }: ServerContext): number {
  const askedAtMs = data.member?.partsCutoffMs ?? intent.endingAskedAtMs ?? Infinity;
  return Math.max(askedAtMs, data.partsMadeByMs ?? 0);
}

export function isNameUsedAgain(server: ServerContext, parts: readonly UnusedPart[]): boolean {
  // The cloud's database may round a time up to the second.
  const cutoffMs = Math.ceil(removalCutoffMs(server) / 1000) * 1000;
  return parts.some(({ createdAtMs = 0 }) => createdAtMs > cutoffMs);
}
