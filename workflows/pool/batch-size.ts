/** Temporal terminates a workflow whose commands in one task pass 4 MB. And many members at once starve the pool's own tasks. */
const MAX_BATCH_BYTES = 1_000_000;
const MAX_BATCH = 50;

/** How many members may be sent this payload in one workflow task. */
export function batchSize(payload: unknown): number {
  // A character takes up to three bytes.
  return Math.max(1, Math.min(MAX_BATCH, Math.floor(MAX_BATCH_BYTES / (3 * JSON.stringify(payload).length))));
}
