// What sync makes sure of at its start, before it asks for any machine.
import { memberName, parseMemberName } from '../../model/ref.js';
import { nameSome } from '../../model/text.js';
import { hasCode, MusterError } from '../errors.js';
import { recordOf } from '../leases/memo.js';
import { findOpenLeaseRuns } from '../leases/requests.js';
import type { Target } from '../refs.js';
import type { Temporal } from '../temporal.js';
import type { PoolFacts } from './decide.js';
import { sortLeases } from './node-leases.js';
import { parseNodes, parseSettings, SHOW_NODES, type SlurmNode } from './nodes.js';
import { factsOf, openPool, readPoolFacts } from './pool.js';
import { scontrol } from './scontrol.js';

/** Slurm checks the caller's right before the node's name, so an update of this node tells which, and changes nothing. */
const NO_SUCH_NODE = 'muster-checks-its-rights';

interface Start {
  pool: PoolFacts;
  cluster: string;
  warnings: string[];
}

/** A sync that has leases starts in spite of a mismatch, as nothing else would release them when their jobs have ended. */
export async function checkStart(temporal: Temporal, target: Target, signal?: AbortSignal): Promise<Start> {
  const refusals: MusterError[] = [];
  const pool = await openPool(temporal, target).then(
    (spec) => factsOf(target.ref, spec),
    (error: unknown) => {
      if (!hasCode(error, 'Deleted', 'Refused')) throw error;
      refusals.push(error);
      return readPoolFacts(temporal, target);
    },
  );
  const settings = parseSettings(await scontrol(['show', 'config'], signal));
  const cluster = settings.get('ClusterName') ?? '';
  await checkRights(signal);
  const nodes = parseNodes(await scontrol(SHOW_NODES, signal), target.name);
  const { objections, warnings } = judgeSetup(settings, nodes, target.name, pool.max);
  if (objections.length > 0 && refusals.length === 0) {
    const nextStep = `Put the lines of muster slurm config ${target.ref} into slurm.conf, and restart slurmctld.`;
    refusals.push(new MusterError('Refused', objections.join('\n'), nextStep));
  }
  const [refusal] = refusals;
  if (!refusal) return { pool, cluster, warnings };
  if (!(await holdsLeases(temporal, cluster, target.name))) throw refusal;
  return { pool, cluster, warnings: [`${refusal.message} Sync goes on, as it has leases in that pool.`] };
}

async function holdsLeases(temporal: Temporal, cluster: string, pool: string): Promise<boolean> {
  const records = (await findOpenLeaseRuns(temporal)).flatMap((run) => recordOf(run) ?? []);
  return [...sortLeases(records, cluster, []).own.values()].some(({ terms }) => terms.pools[0] === pool);
}

export function judgeSetup(
  settings: ReadonlyMap<string, string>,
  nodes: SlurmNode[],
  pool: string,
  max: number,
): { objections: string[]; warnings: string[] } {
  // Such as 22.05.
  const version = parseFloat(settings.get('SLURM_VERSION') ?? '');
  const lists = (key: string, value: string): boolean => settings.get(key)?.toLowerCase().includes(value) === true;
  const names = new Set(nodes.map(({ name }) => name));
  const surplus = [...names].filter((name) => (parseMemberName(name)?.slot ?? max) >= max);
  const fixed = nodes.filter(({ states }) => !states.has('CLOUD')).map(({ name }) => name);
  const missing = Array.from({ length: max }, (_, slot) => memberName(pool, slot)).filter((name) => !names.has(name));
  const members = `pool/${pool}, whose members are ${memberName(pool, 0)} to ${memberName(pool, max - 1)}`;
  const hidesNodes = version < 23.02 && !lists('PrivateData', 'cloud');

  const objections = [
    version < 22.05 && `Slurm is ${settings.get('SLURM_VERSION')}, and 22.05 or later is needed.`,
    !(settings.has('ResumeProgram') && settings.has('SuspendProgram')) &&
      'Slurm powers no node up or down without a ResumeProgram and a SuspendProgram.',
    hidesNodes && 'This Slurm hides powered-down nodes without PrivateData=cloud.',
    !hidesNodes && nodes.length === 0 && `Slurm has no node of ${members}.`,
    surplus.length > 0 && `Slurm has nodes that are not in ${members}: ${nameSome(surplus)}.`,
    fixed.length > 0 && `These nodes lack State=CLOUD: ${nameSome(fixed)}.`,
  ];
  const warnings = [
    missing.length > 0 && `Slurm has no node for these members of pool/${pool}: ${nameSome(missing)}.`,
    version < 23.11 &&
      !lists('SlurmctldParameters', 'cloud_reg_addrs') &&
      'Without SlurmctldParameters=cloud_reg_addrs, a job can start before Slurm has the address of its machine.',
  ];
  return { objections: objections.filter((it) => it !== false), warnings: warnings.filter((it) => it !== false) };
}

async function checkRights(signal?: AbortSignal): Promise<void> {
  try {
    await scontrol(['update', `NodeName=${NO_SUCH_NODE}`, 'Comment='], signal);
  } catch (error) {
    if (!hasCode(error, 'Failed')) throw error;
    if (/invalid node name/i.test(error.message)) return;
    if (!/invalid user id|permission denied/i.test(error.message)) throw error;
    const nextStep = "Run muster slurm sync as root, or as slurm.conf's SlurmUser.";
    throw new MusterError('Refused', "This user may not update Slurm's nodes.", nextStep, {}, { cause: error });
  }
}
