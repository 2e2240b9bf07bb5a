import { z } from 'zod';
import type { Cloud } from '../cloud.js';
import { parse, refuse } from '../http/errors.js';
import { isAdmin } from '../keystone/records.js';
import { insert, where } from '../state.js';
import type { Collection } from './collection.js';
import { newResource } from './new-resource.js';
import type { SecurityGroup } from './records.js';

/** A project's default group is created when it is first needed. */
export function defaultGroup(cloud: Cloud, projectId: string): SecurityGroup {
  const { securityGroups } = cloud.state;
  return (
    where(securityGroups, (group) => group.project_id === projectId && group.name === 'default')[0] ??
    insert(securityGroups, { ...newResource(cloud, projectId, 'Default security group'), name: 'default' })
  );
}

export const securityGroups: Collection<SecurityGroup> = {
  kind: 'security_group',
  label: 'Security group',
  errorPrefix: 'SecurityGroup',
  beforeList({ cloud, caller }) {
    if (caller.projectId) defaultGroup(cloud, caller.projectId);
  },
  create({ cloud }, base, input) {
    const { name } = parse(z.object({ name: z.string().default('') }), input);
    if (name === 'default') refuse(409, 'Default security group already exists.', 'SecurityGroupDefaultAlreadyExists');
    defaultGroup(cloud, base.project_id);
    return insert(cloud.state.securityGroups, { ...base, name });
  },
  remove({ state, caller }, { id, name }) {
    if (where(state.ports, (port) => port.security_groups.includes(id)).length > 0) {
      refuse(409, `Security Group ${id} in use.`, 'SecurityGroupInUse');
    }
    if (name === 'default' && !isAdmin(caller)) {
      refuse(409, 'Insufficient rights for removing default security group.', 'SecurityGroupCannotRemoveDefault');
    }
    state.securityGroups.delete(id);
  },
};
