/** Twice the longest pause between two calls about one server. */
const FORGET_AFTER_MS = 60_000;

/** What this worker has lately been asked about, in groups. Forgetting it, as at a restart, only lengthens a wait. */
export class Sightings {
  private readonly seen = new Map<string, { group: string; firstMs: number; untilMs: number }>();

  /** Gives the time since the first sighting. */
  note(group: string, id: string, keepMs = FORGET_AFTER_MS): number {
    const nowMs = performance.now();
    const key = `${group}/${id}`;
    const firstMs = this.seen.get(key)?.firstMs ?? nowMs;
    this.seen.set(key, { group, firstMs, untilMs: nowMs + keepMs });
    for (const [other, { untilMs }] of this.seen) if (nowMs > untilMs) this.seen.delete(other);
    return nowMs - firstMs;
  }

  forget(group: string, id: string): void {
    this.seen.delete(`${group}/${id}`);
  }

  countIn(group: string): number {
    return [...this.seen.values()].filter((sighting) => sighting.group === group).length;
  }
}
