import { withoutControls } from '../../model/text.js';
import type { Asker } from '../../protocol/messages.js';

const LONGEST_NAME = 100;

/** A request may have been typed into the Temporal UI, and so may be anything. */
export function askerOf(request: Asker | null | undefined): string | undefined {
  const by = request?.by;
  return (typeof by === 'string' && withoutControls(by).slice(0, LONGEST_NAME)) || undefined;
}
