import { NAME_PATTERN, parseRef, type AnyKind } from '../model/ref.js';
import { WORKFLOWS } from '../protocol/workflows.js';
import { MusterError } from './errors.js';

export interface Target {
  ref: string;
  kind: AnyKind;
  name: string;
  taskQueue: string;
}

export function targetOf(ref: string): Target {
  const parsed = parseRef(ref);
  if (parsed) return { ref, ...parsed, taskQueue: WORKFLOWS[parsed.kind].taskQueue };
  const name = NAME_PATTERN.test(ref) ? ref : 'NAME';
  const nextStep = `Write server/${name}, pool/${name} or host/${name}.`;
  throw new MusterError('InvalidArgument', `${JSON.stringify(ref)} is not a reference.`, nextStep);
}

/** For what only a server, a pool or a host can do. */
export function resourceTargetOf(ref: string): Target {
  const target = targetOf(ref);
  if (target.kind !== 'Lease') return target;
  throw new MusterError('InvalidArgument', `${ref} is a lease.`, 'A lease can only be renewed or released.');
}

export function leaseTargetOf(ref: string): Target {
  const parsed = parseRef(ref);
  if (parsed?.kind === 'Lease') return targetOf(ref);
  const nextStep = `Write lease/${NAME_PATTERN.test(ref) ? ref : 'NAME'}.`;
  throw new MusterError('InvalidArgument', `${JSON.stringify(ref)} is not the reference of a lease.`, nextStep);
}
