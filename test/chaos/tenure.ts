/** The servers of one resource that were seen Ready, and how many of them may go. */
export class Tenure {
  private held = new Set<string>();
  private mayGo = 0;

  /** Muster says Ready, and the cloud holds exactly these, as they were asked for. */
  grant(ids: string[]) {
    this.held = new Set(ids);
    this.mayGo = 0;
  }

  /** A scale-down, which leaves it to Muster which go. */
  letGo(count: number) {
    this.mayGo += Math.max(0, count);
  }

  /** A delete or a new template. Default: for all. */
  end(ids = [...this.held]) {
    for (const id of ids) this.held.delete(id);
  }

  /** Takes a reading of the cloud, and gives those that went unasked. */
  missing(ids: string[], replicas: number) {
    const gone = [...this.held].filter((id) => !ids.includes(id));
    if (gone.length > this.mayGo) return gone;
    this.end(gone);
    // Where there are more than were asked for, any of them may be the one to go.
    this.mayGo = Math.max(this.mayGo - gone.length, ids.length - replicas);
    return [];
  }
}
