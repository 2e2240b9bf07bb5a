// For `muster plan`: the names that a spec may use, and the servers that have them without being Muster's.
import { memberName, parseMemberName } from '../../model/ref.js';
import { capacityOf } from '../../model/scaling.js';
import type { PoolSpec, ServerSpec } from '../../model/spec.js';
import { strangerWarning } from '../../model/stranger.js';
import type { Cloud } from '../../openstack/index.js';
import { isStranger, listAllServers } from '../nova/list.js';

const STRANGERS_SHOWN = 5;

/** `extraSlots` are those that a rollout may use beyond the pool's size. */
export function isNameOf(spec: ServerSpec | PoolSpec, name: string, extraSlots = 0): boolean {
  if (spec.kind === 'Server') return name === spec.name;
  const { slot = Infinity } = parseMemberName(name) ?? {};
  return slot < capacityOf(spec) + extraSlots && name === memberName(spec.name, slot);
}

/** One warning for each server without a stamp that has a name which the spec may use. */
export async function warnOfStrangers(
  cloud: Cloud,
  spec: ServerSpec | PoolSpec,
  extraSlots: number,
): Promise<string[]> {
  const named = await cloud.compute.listServerNames({ containing: spec.name });
  if (!named.some(({ name = '' }) => isNameOf(spec, name, extraSlots))) return [];
  const strangers = (await listAllServers(cloud)).filter((it) => isStranger(it) && isNameOf(spec, it.name, extraSlots));
  return strangers.slice(0, STRANGERS_SHOWN).map(({ id, name }) => strangerWarning({ cloud: spec.cloud, name }, id));
}
