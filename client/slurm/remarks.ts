// The text that sync puts into a node's Reason and Comment, and how it tells that text from an admin's.
import { describeCause } from '../../model/reasons.js';
import type { Problem } from '../../model/status.js';
import { withoutControls } from '../../model/text.js';

/** At the end, as `sinfo -R` shows only the first 20 characters. */
const MARK = ' (muster)';
const MAX_CHARACTERS = 600;
/** A Slurm that keeps a node's earlier reason joins the two with this. */
const JOINT = ' : ';
export const TIMED_OUT = 'ResumeTimeout reached';
/** What Slurm says of a machine that never came, or that died. The node's next machine is not to blame for those. */
const SLURMS_OWN = [TIMED_OUT, 'Not responding', 'Node unexpectedly rebooted'];

/** One line that scontrol shows just as it was written. */
export function remark(text: string): string {
  const line = withoutControls(text.replace(/\s+/g, ' ')).replace(/ +:/g, ':').trim();
  return Buffer.from([...line].slice(0, MAX_CHARACTERS).join('')).toString() + MARK;
}

export function remarkOn(node: string, problem: Problem): string {
  // Without the node's own name, all the nodes that share a problem take one call of scontrol.
  const text = describeCause(problem).replace(`${node} has the same problem as `, '');
  return remark(`${problem.reason}: ${text}`);
}

export function isOwnRemark(text: string): boolean {
  return text.endsWith(MARK);
}

export function isAdminsReason(reason = ''): boolean {
  return !reason.split(JOINT).every((part) => isOwnRemark(part) || SLURMS_OWN.includes(part));
}
