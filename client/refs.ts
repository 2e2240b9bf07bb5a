import { NAME_PATTERN, parseRef, type Kind } from '../model/ref.js';
import { WORKFLOWS } from '../protocol/workflows.js';
import { MusterError } from './errors.js';

export interface Target {
  ref: string;
  kind: Kind;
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
