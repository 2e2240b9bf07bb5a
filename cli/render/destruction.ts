// What a plan, a prune or a delete would destroy.
import type { Deletion, Destruction, DiskOrAddress } from '../../client/index.js';
import { indent } from './table.js';
import type { Colors } from './terminal.js';

const NOUNS: Record<DiskOrAddress['kind'], string> = {
  rootDisk: 'root disk',
  bootVolume: 'boot volume',
  dataVolume: 'data volume',
  hostDisks: 'all that is on its disks',
  fixedIp: 'address',
  floatingIp: 'floating IP',
};

export function countGoing({ going = [], goingUnlisted = 0 }: Destruction): number {
  return going.length + goingUnlisted;
}

/** `fate` is what to say of each resource that would go, such as "to prune". */
export function renderDeletions(deletions: Deletion[], fate: string, colors: Colors): string[] {
  return deletions.flatMap((deletion) => {
    const { ref, action, cloud, notes } = deletion;
    const count = ref.startsWith('pool/') ? countGoing(deletion) : 0;
    const what = `${colors.red(fate)}${count ? `, with ${count} member${count > 1 ? 's' : ''}` : ''}`;
    const heading = {
      delete: cloud ? `${what}, in cloud ${cloud}` : what,
      refused: `${fate}, but ${colors.red('refused')}`,
      none: 'skipped',
    }[action];
    return [`${colors.bold(ref)}  ${heading}`, ...indent([...renderDestruction(deletion, colors), ...notes])];
  });
}

export function renderDestruction(destruction: Destruction, colors: Colors): string[] {
  const { going = [], goingUnlisted, lost = [], kept = [] } = destruction;
  const listOf = (verb: string, all: DiskOrAddress[]): string[] =>
    all.length > 0 ? [`${verb} ${all.map(describe).join(', ')}`] : [];
  const belongingsOf = (isMeant: (each: DiskOrAddress) => boolean): string[] => [
    ...listOf(colors.red('loses'), lost.filter(isMeant)),
    ...listOf('keeps', kept.filter(isMeant)),
  ];
  const machines = going.flatMap(({ ref, action, serverId }) => [
    `${colors.red(action === 'delete' ? '-' : '-/+')} ${action} ${ref}${serverId ? colors.dim(` (${serverId})`) : ''}`,
    ...indent(indent(belongingsOf((each) => each.ref === ref))),
  ]);
  const more = `${going.length > 0 ? `and ${goingUnlisted} more` : `${goingUnlisted} would go`}, with their root disks and the addresses that are not stable`;
  return [
    ...machines,
    ...(goingUnlisted ? [more] : []),
    ...belongingsOf((each) => !going.some(({ ref }) => ref === each.ref)),
  ];
}

function describe({ kind, name, id }: DiskOrAddress): string {
  return [NOUNS[kind] ?? kind, name, id && (name ? `(${id})` : id)].filter(Boolean).join(' ');
}
