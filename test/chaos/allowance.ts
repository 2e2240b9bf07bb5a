/** How many servers one resource may have. It rises before a request is sent, and falls only as the cloud shrinks. */
export class Allowance {
  ceiling = 0;
  private asked = 0;
  private loweredAtMs = 0;
  /** The highest ceiling so far. */
  peak = 0;
  private last = { ids: [] as string[], begunAtMs: 0 };

  raise(count: number) {
    this.asked = Math.max(this.asked, count);
    this.ceiling = Math.max(this.ceiling, count);
    this.peak = Math.max(this.peak, this.ceiling);
  }

  /** The servers in the last reading. */
  get ids() {
    return this.last.ids;
  }

  /** Once Muster has accepted the request. Creates for the earlier one may still be on their way. */
  lower(count: number) {
    if (count >= this.asked) return;
    this.asked = count;
    this.loweredAtMs = Date.now();
  }

  /** Muster says that nothing is on its way. Taking its word for that can only make the check stricter. */
  tighten() {
    this.ceiling = Math.max(this.asked, Math.min(this.ceiling, this.last.ids.length));
  }

  /** Takes a reading of the cloud, and says whether it is within bounds. */
  admits(ids: string[], begunAtMs: number) {
    // One that went before the request was accepted may rightly have been replaced.
    const gone = this.last.begunAtMs > this.loweredAtMs ? this.last.ids.filter((id) => !ids.includes(id)) : [];
    this.ceiling = Math.max(this.asked, this.ceiling - gone.length);
    this.last = { ids, begunAtMs };
    return ids.length <= this.ceiling;
  }
}
