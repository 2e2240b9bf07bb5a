// The flags with which an operator has Ironic refuse a step. Each problem says how to lift its flag.
import type { Node } from '../../openstack/index.js';
import { Failure } from '../support/failures.js';

export function requireNotRetired({ uuid, retired, retiredReason }: Node): void {
  if (!retired) return;
  throw new Failure('NodeRefused', `Node ${uuid} is retired, so Ironic would not deploy it again.`, {
    fault: retiredReason,
    remedy: `If it is to stay in use, run: openstack baremetal node unset --retired ${uuid}`,
  });
}

export function requireUnprotected({ uuid, protectedReason, ...node }: Node): void {
  if (!node.protected) return;
  throw new Failure('NodeRefused', `Node ${uuid} is protected in Ironic, which will not undeploy or delete it.`, {
    fault: protectedReason,
    remedy: `If it may go, run: openstack baremetal node unset --protected ${uuid}`,
  });
}

export function requireMayPowerOff({ uuid, disablePowerOff }: Node): void {
  if (!disablePowerOff) return;
  throw new Failure('NodeRefused', `Node ${uuid} has disable_power_off, so Ironic will not power it off.`, {
    remedy: "Take online: false out of the spec, or set the node's disable_power_off to false.",
  });
}
