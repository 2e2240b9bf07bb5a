import { MusterError } from '../../client/errors.js';
import type { PlanItem, Status } from '../../client/index.js';
import { chooseRollback } from '../../client/revisions.js';
import { confirm, requireTerminalOrYes } from '../confirm.js';
import { EXIT } from '../failure.js';
import { followAll, type WaitFlags } from '../follow.js';
import { renderHistory } from '../render/history.js';
import { renderPlan } from '../render/plan.js';
import { renderOutcomes } from '../render/status.js';
import { printNotice, printResult, sanitized } from '../render/terminal.js';
import { withMuster } from '../session.js';

interface RollbackFlags extends WaitFlags {
  to?: number;
  replace?: boolean;
  dryRun?: boolean;
  yes?: boolean;
}

export function history(ref: string, flags: { json?: boolean }): Promise<void> {
  return withMuster(async (muster) => printResult(flags, await muster.history(ref), renderHistory));
}

export function rollback(ref: string, flags: RollbackFlags): Promise<void> {
  return withMuster(async (muster) => {
    const { replace } = flags;
    const { spec, from, to } = chooseRollback(ref, await muster.history(ref), flags.to);
    if (flags.dryRun) {
      const report = await muster.plan(spec, { replace });
      if (!report.ok) process.exitCode = EXIT.failed;
      return printResult(flags, report, renderPlan);
    }
    // Unlike with an apply, nobody has just read this spec.
    if (!flags.yes) {
      const report = await muster.plan(spec, { replace });
      const [item] = report.items;
      if (item?.action === 'refused') throw new MusterError('Refused', item.notes.join(' '), '');
      for (const line of renderPlan(sanitized(report))) printNotice(line);
      if (!item || mayDestroy(item)) {
        requireTerminalOrYes(flags, `roll ${ref} back`);
        if (!(await confirm(`Roll ${ref} back to revision ${to}, destroying what the plan says?`))) {
          process.exitCode = EXIT.failed;
          return printNotice('Nothing was changed.');
        }
      }
    }
    const applied = await muster.rollback(ref, { from, to, replace });
    const printOutcome = (status?: Status): void =>
      printResult(flags, { ...applied, restores: to, status }, (result) => renderOutcomes([result]));
    if (flags.detach) return printOutcome();
    await followAll(muster, [ref], { goal: 'ready', timeout: flags.timeout }, (statuses) =>
      printOutcome(statuses.get(ref)),
    );
  });
}

/** A plan with a problem may not have got as far as counting, and no plan counts the members that `maxAge` will replace. */
function mayDestroy({ problem, replace, delete: deleted, lost = [], changes = [] }: PlanItem): boolean {
  const limitsAge = changes.some(({ key, to }) => key === 'policy.maxAge' && to !== undefined);
  return problem !== undefined || replace + deleted + lost.length > 0 || limitsAge;
}
