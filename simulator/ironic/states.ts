import { z } from 'zod';
import { looksLikeUuid } from '../formats.js';
import type { Call, Routes } from '../http/api.js';
import { parse, refuse } from '../http/errors.js';
import { ACCEPTED, type Reply } from '../http/reply.js';
import { findNode, refuseLocked, whenUnlocked } from './access.js';
import { beginPowerChange, beginTransition, transitionFor } from './conductor.js';
import { cleanStep, updateNode, type BaremetalNode } from './records.js';
import { whyInvalid } from './validation.js';

const provisionRequest = z.object({
  target: z.string(),
  configdrive: z.unknown().optional(),
  clean_steps: z.array(cleanStep).default([]),
  disable_ramdisk: z.boolean().optional(),
});
/** The default is Ironic's `soft_power_off_timeout`. */
const powerRequest = z.object({ target: z.string(), timeout: z.int().min(1).default(600) });

const POWER_OUTCOMES = new Map([
  ['power on', 'power on'],
  ['power off', 'power off'],
  ['rebooting', 'power on'],
  ['soft power off', 'power off'],
  ['soft rebooting', 'power on'],
]);

function refuseAction({ uuid, provision_state }: BaremetalNode, target: string): never {
  return refuse(
    400,
    `The requested action "${target}" can not be performed on node "${uuid}" while it is in state "${provision_state}".`,
  );
}

function refuseOperation({ uuid }: BaremetalNode, operation: string, reason: string): never {
  return refuse(400, `The ${operation} operation can't be performed on node ${uuid} because ${reason}.`);
}

/** Ironic answers an invalid image source with 500, although the mistake is the client's. */
function checkImageSource({ instance_info: { image_source: source } }: BaremetalNode): void {
  if (typeof source !== 'string' || source === '' || URL.canParse(source) || looksLikeUuid(source)) return;
  refuse(500, `Validation of image href ${source} failed, reason: Scheme-less image href is not a UUID.`);
}

function provision(call: Call, ident: string): Promise<Reply> {
  const { target, configdrive, clean_steps: steps, disable_ramdisk } = parse(provisionRequest, call.body);
  const seen = findNode(call, ident);
  if (seen.maintenance && ['active', 'rebuild'].includes(target)) {
    refuseOperation(seen, 'provisioning', "it's in maintenance mode");
  }
  // If the node is locked and its state does not allow the verb, Ironic answers "locked" without waiting for the lock.
  if (seen.reservation && !transitionFor(seen, target)) refuseLocked(seen);
  return whenUnlocked(call, seen.uuid, (node) => {
    const transition = transitionFor(node, target) ?? refuseAction(node, target);
    if (target === 'clean' ? steps.length === 0 : steps.length > 0) {
      refuse(
        400,
        `"clean_steps" is ${target === 'clean' ? 'required' : 'only valid'} when setting target provision state to clean`,
      );
    }
    if (target === 'clean' && node.maintenance) refuseOperation(node, 'cleaning', "it's in maintenance mode");
    if (target === 'provide' && node.retired) refuseOperation(node, 'providing', 'it is retired');
    if (node.protected && ['deleted', 'rebuild'].includes(target)) {
      refuse(403, `Node ${node.uuid} is protected and cannot be undeployed, rebuilt or deleted.`);
    }
    if (['active', 'rebuild'].includes(target)) checkImageSource(node);
    beginTransition(
      call.cloud,
      node,
      transition,
      target === 'clean' ? { steps, withoutRamdisk: disable_ramdisk } : undefined,
    );
    if (configdrive) node.instance_info.configdrive = configdrive;
    return ACCEPTED;
  });
}

function power(call: Call, ident: string): Promise<Reply> {
  const { target, timeout } = parse(powerRequest, call.body);
  const seen = findNode(call, ident);
  const outcome = POWER_OUTCOMES.get(target);
  if (!outcome || ['cleaning', 'clean wait'].includes(seen.provision_state)) refuseAction(seen, target);
  return whenUnlocked(call, seen.uuid, (node) => {
    const invalid = whyInvalid(node, 'power');
    if (invalid) refuse(400, invalid);
    beginPowerChange(call.cloud, node, { verb: target, outcome, timeoutS: timeout });
    return ACCEPTED;
  });
}

function setMaintenance(call: Call, ident: string, fields: Partial<BaremetalNode>): Promise<Reply> {
  return whenUnlocked(call, ident, (node) => {
    updateNode(call.cloud, node, fields);
    return ACCEPTED;
  });
}

export const stateRoutes: Routes = {
  'PUT /v1/nodes/:node/states/provision': provision,
  'PUT /v1/nodes/:node/states/power': power,
  'PUT /v1/nodes/:node/maintenance': (call, ident) => {
    const { reason } = parse(z.object({ reason: z.string().nullable().default(null) }), call.body ?? {});
    return setMaintenance(call, ident, { maintenance: true, maintenance_reason: reason });
  },
  'DELETE /v1/nodes/:node/maintenance': (call, ident) =>
    setMaintenance(call, ident, { maintenance: false, maintenance_reason: null, fault: null }),
};
