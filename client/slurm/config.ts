// The lines of slurm.conf that make a pool's members Slurm's cloud nodes.
import { parseDuration } from '../../model/duration.js';
import { resolvePolicy } from '../../model/policy.js';
import { describeCause } from '../../model/reasons.js';
import { resolveScaling } from '../../model/scaling.js';
import type { ScalingPoolSpec } from '../../model/spec.js';
import { MusterError } from '../errors.js';
import type { Target } from '../refs.js';
import { runReport } from '../reports.js';
import type { Temporal } from '../temporal.js';
import { openPool } from './pool.js';

export interface SlurmConfigOptions {
  /** How long Slurm waits for a node's machine. By default, the pool's `buildTimeout` and 10 minutes to boot. */
  resumeTimeoutMs?: number;
}

export interface SlurmConfig {
  ref: string;
  /** The nodes, as a hostlist such as `hpc-[0-9]`. */
  nodes: string;
  lines: string[];
}

const BOOT_MS = parseDuration('10m');
/** Slurm keeps the timeout in 16 bits, and the highest values have meanings of their own. */
const MAX_RESUME_TIMEOUT_S = 65_533;
/** It can be short, as a node's next lease waits for the old server to be gone. */
const SUSPEND_TIMEOUT_S = 10;
/** Slurm drains a node that has less memory than its line says, and the kernel keeps part of a flavor's. */
const KERNEL = { share: 0.05, mb: 256 };

export async function slurmConfig(
  temporal: Temporal,
  target: Target,
  { resumeTimeoutMs }: SlurmConfigOptions,
): Promise<SlurmConfig> {
  if (resumeTimeoutMs !== undefined && !(resumeTimeoutMs >= 1000 && resumeTimeoutMs <= MAX_RESUME_TIMEOUT_S * 1000)) {
    throw new MusterError('InvalidArgument', 'Slurm takes a resume timeout from 1s to 18h.', '');
  }
  const spec = await openPool(temporal, target);
  const { cores, ramMb } = await smallestSize(temporal, spec);
  const { name, scaling } = spec;
  const nodes = scaling.max > 1 ? `${name}-[0-${scaling.max - 1}]` : `${name}-0`;
  const memoryMb = Math.floor(Math.max(ramMb * (1 - KERNEL.share) - KERNEL.mb, ramMb / 2));
  const resumeS = seconds(resumeTimeoutMs ?? resolvePolicy(spec.policy).buildTimeoutMs + BOOT_MS);
  const timeouts = [
    `SuspendTime=${seconds(resolveScaling(spec)?.idleTimeoutMs ?? 0)}`,
    `SuspendTimeout=${SUSPEND_TIMEOUT_S}`,
    `ResumeTimeout=${Math.min(resumeS, MAX_RESUME_TIMEOUT_S)}`,
  ];
  const lines = [
    '# Once for each cluster. If slurm.conf already sets one of these lists, add the value to it.',
    'SlurmctldParameters=cloud_reg_addrs',
    'PrivateData=cloud',
    'TreeWidth=65533',
    "# muster slurm sync reads the nodes' states, so these have nothing to do.",
    'ResumeProgram=/bin/true',
    'SuspendProgram=/bin/true',
    '',
    `# ${target.ref}`,
    `NodeName=${nodes} CPUs=${cores} RealMemory=${memoryMb} State=CLOUD`,
    `PartitionName=${name} Nodes=${nodes} ${timeouts.join(' ')}`,
  ];
  return { ref: target.ref, nodes, lines };
}

/** A node may be built from any of the pool's flavors. */
async function smallestSize(temporal: Temporal, spec: ScalingPoolSpec): Promise<{ cores: number; ramMb: number }> {
  const [item] = (await runReport(temporal, 'reportPlan', { specs: [spec] })).items;
  const sizes = item?.resolved.flatMap(({ size }) => size ?? []) ?? [];
  if (sizes.length > 0) {
    return { cores: Math.min(...sizes.map(({ cores }) => cores)), ramMb: Math.min(...sizes.map(({ ramMb }) => ramMb)) };
  }
  const cloud = item?.problem;
  const message = `Cannot tell the size of the machines. ${cloud ? describeCause(cloud) : 'The worker gave none.'}`;
  throw new MusterError('CloudError', message, cloud?.remedy ?? 'Upgrade the workers.', { cloud });
}

function seconds(ms: number): number {
  return Math.max(1, Math.ceil(ms / 1000));
}
