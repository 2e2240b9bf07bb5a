import type { ServerTemplate } from '../../model/spec.js';
import type { Attempt, ServerContext, ServerData } from './state.js';

type Action = (server: ServerContext, attempt: Attempt) => Promise<unknown>;

/**
 * One stage of an attempt. An interruption or a continue-as-new can end any of its actions halfway, so each action works
 * from what the attempt has recorded, and is safe to enter again.
 */
export interface Step {
  /** Stored in the attempt once `run` has finished, so it never changes. Without it, `run` is entered on every pass. */
  doneAs?: string;
  /** Absent for a step that every server has. */
  appliesTo?(template: ServerTemplate, data: ServerData): boolean;
  /** Absent for a step whose undo is always called. */
  hasUndo?(attempt: Attempt, data: ServerData): boolean;
  /** The step makes the server, or something that the server runs with. See `undoSteps`. */
  makesCloudResource?: true;
  run: Action;
  /** For a rollback or a delete. It is called even if `run` never was. */
  undo?: Action;
  /** For `delete --keep`: gives up ownership, and deletes nothing. */
  abandon?: Action;
}
