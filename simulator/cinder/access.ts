import type { Call } from '../http/api.js';
import { refuse } from '../http/errors.js';
import { isAdmin, mayManage } from '../keystone/records.js';
import type { Volume } from './records.js';

export function findVolume({ state, caller }: Call, id: string): Volume {
  const volume = state.volumes.get(id);
  return volume && mayManage(caller, volume.projectId) ? volume : refuse(404, `Volume ${id} could not be found.`);
}

export function requireAdmin({ caller }: Call, rule: string): void {
  if (!isAdmin(caller)) refuse(403, `Policy doesn't allow volume_extension:${rule} to be performed.`);
}
