import { log, metricMeter } from '@temporalio/workflow';
import { formatDuration } from '../../model/duration.js';
import type { Cause, Reason } from '../../model/reasons.js';
import type { Spec } from '../../model/spec.js';
import type { ConsoleLog, Leftover, Phase, Problem, StoryEntry } from '../../model/status.js';
import { isResourceKind } from '../../model/template.js';
import { nameSome } from '../../model/text.js';
import type { LeftoverId } from '../../protocol/audit.js';
import { isoTime, logFields, toProblem } from './failures.js';
import type { Intent } from './intent.js';
import { metricLabelsOf } from './metric-labels.js';
import type { ProgressState } from './state.js';

const STORY_LENGTH = 60;
/** Leftovers are carried beside a pool's members, and Temporal takes no payload over 2 MB. This fits 10,000 servers. */
const MAX_LEFTOVER_BYTES = 900_000;

/** What a resource tells people: its phase, its problem, its story and what it has left behind. Nothing here waits. */
export class Progress {
  readonly #intent: Intent<Spec>;
  readonly #state: ProgressState;
  #doing?: string;
  #holdUp?: Problem;
  /** Outlasts `#holdUp`, so that a wait whose words change keeps its `since`. */
  #lastHoldUp?: Problem;
  #leftoverBytes?: number;

  constructor(intent: Intent<Spec>, state: ProgressState) {
    this.#intent = intent;
    this.#state = state;
  }

  get phase(): Phase {
    return this.#state.phase;
  }

  get problem(): Problem | undefined {
    return this.#state.problem;
  }

  /** What the resource is doing now, in a few words. The status has it as `step`. */
  get doing(): string | undefined {
    return this.#doing;
  }

  /** What keeps the present wait from ending by itself. It is no failure, and lasts only as long as that wait. */
  get holdUp(): Problem | undefined {
    return this.#holdUp;
  }

  get story(): StoryEntry[] {
    return [...this.#state.story];
  }

  get createdAt(): string | undefined {
    return this.#state.createdAt;
  }

  /** Of the last server that failed after it had booted. */
  get console(): ConsoleLog | undefined {
    return this.#state.console;
  }

  get leftovers(): Leftover[] {
    return this.#state.kept;
  }

  get unlistedLeftovers(): number | undefined {
    return this.#state.keptUnlisted;
  }

  /** The resource has been Ready since its last apply or rebuild. */
  get hasBeenReady(): boolean {
    return this.#state.startedAtMs === undefined;
  }

  setDoing(text: string | undefined): void {
    this.#doing = text;
  }

  /** Sets the phase, and the problem if a cause is given. A resource that is ending shows only Deleting or Blocked. */
  setPhase(phase: Phase, cause?: Cause): void {
    this.#state.phase = this.#intent.ending && phase !== 'Blocked' ? 'Deleting' : phase;
    if (!cause) return;
    if ((phase === 'Degraded' || phase === 'Blocked') && cause.reason !== this.problem?.reason) {
      log.warn(`It is ${phase}.`, logFields(this.#intent.ref, cause));
    }
    this.setProblem(cause);
  }

  setProblem(cause: Cause): void {
    this.#state.problem = toProblem(cause, this.problem);
  }

  setHoldUp(cause: Cause | undefined): void {
    this.#holdUp = cause && (this.#lastHoldUp = toProblem(cause, this.#lastHoldUp));
  }

  /** With a reason, clears the problem only if it has that reason. */
  clearProblem(reason?: Reason): void {
    if (reason === undefined || this.problem?.reason === reason) this.#state.problem = undefined;
  }

  /** Adds a line to the story that `muster explain` shows. */
  addEvent(text: string, reason?: Reason): void {
    addToStory(this.#state.story, { at: isoTime(Date.now()), text, reason });
  }

  /** The same for what a person has asked for. */
  addRequest(text: string, request: Pick<StoryEntry, 'by' | 'revision' | 'changed'>): void {
    addToStory(this.#state.story, { at: isoTime(Date.now()), text, ...request });
  }

  saveConsole(console: ConsoleLog): void {
    this.#state.console = { ...console, saved: true };
  }

  /** Lists something that is left behind or, when the list is full, logs it. */
  addLeftover(leftover: Leftover): void {
    const state = this.#state;
    this.#leftoverBytes = (this.#leftoverBytes ?? bytesOf(state.kept)) + bytesOf(leftover) + 1;
    if (this.#leftoverBytes <= MAX_LEFTOVER_BYTES) return void state.kept.push(leftover);
    if (!state.keptUnlisted) this.addEvent(`Only the first ${state.kept.length} that are left behind are listed.`);
    state.keptUnlisted = (state.keptUnlisted ?? 0) + 1;
    log.warn('Left behind, and not listed, as the list is full.', { ref: this.#intent.ref, leftover });
  }

  /** For what may be met again, by a removal that is tried again or by a later member. */
  addLeftoverOnce(leftover: Leftover): void {
    if (!this.leftovers.some(({ kind, id }) => kind === leftover.kind && id === leftover.id))
      this.addLeftover(leftover);
  }

  /** Takes what is in use again off the list. */
  takeBackLeftovers(ids: readonly string[]): void {
    if (!this.leftovers.some(({ id }) => ids.includes(id))) return;
    this.#state.kept = this.leftovers.filter(({ id }) => !ids.includes(id));
    this.#leftoverBytes = undefined;
  }

  /**
   * Takes what is gone off the list. A registry's entry has its server's id and goes with it, unless it has a note:
   * then it is listed because it outlived the server.
   */
  dropLeftovers(goneIds: readonly string[]): void {
    const gone = new Set(goneIds);
    const isGone = ({ kind, id, note }: Leftover): boolean => gone.has(id) && (isResourceKind(kind) || !note);
    const dropped = this.leftovers.filter(isGone).map(({ kind, name }) => `${kind} ${name}`);
    if (dropped.length === 0) return;
    this.#state.kept = this.leftovers.filter((leftover) => !isGone(leftover));
    this.#leftoverBytes = undefined;
    this.addEvent(`Left behind earlier, and now gone: ${nameSome(dropped)}.`);
  }

  /** The leftovers that a list of the cloud can show to be gone. */
  get checkableLeftovers(): LeftoverId[] | undefined {
    const checkable = this.leftovers.filter(({ kind }) => isResourceKind(kind)).map(({ kind, id }) => ({ kind, id }));
    return checkable.length > 0 ? checkable : undefined;
  }

  /** Starts the clock that measures the time to Ready. */
  startClock(): void {
    this.#state.startedAtMs = Date.now();
  }

  markReady(): void {
    const { startedAtMs } = this.#state;
    if (startedAtMs !== undefined) {
      const tookMs = Date.now() - startedAtMs;
      this.addEvent(`Ready after ${formatDuration(tookMs)}.`);
      metricMeter
        .createHistogram('muster_time_to_ready', 'float', 's', 'Seconds from an apply to Ready')
        .record(tookMs / 1000, metricLabelsOf(this.#intent.spec));
    }
    this.#state.startedAtMs = this.#lastHoldUp = undefined;
    this.clearProblem();
    this.setPhase('Ready');
  }

  markDeleted(): void {
    this.#state.phase = 'Deleted';
    this.#doing = undefined;
    const left = this.leftovers.length + (this.unlistedLeftovers ?? 0);
    this.addEvent(left > 0 ? `Ended, leaving ${left} behind.` : 'Deleted; nothing remains.');
  }
}

export function addToStory(story: StoryEntry[], entry: StoryEntry): void {
  story.push(entry);
  story.splice(0, story.length - STORY_LENGTH);
}

function bytesOf(value: unknown): number {
  return new TextEncoder().encode(JSON.stringify(value)).length;
}
