// The checks that come before anything is reserved or created.
import type { ServerTemplate } from '../../../model/spec.js';
import { preparationsOf, registrationsOf } from '../../../model/template.js';
import type { Pin } from '../../../protocol/pin.js';
import type { ResolvedTemplate } from '../../../protocol/resolved-template.js';
import type { ActivityContext } from '../../context.js';
import { checkPartsOfPool } from '../../parts/survey.js';
import { registryDriverFor } from '../../registries/drivers.js';
import { preparerFor } from '../../registries/prepare.js';
import { activityNow } from '../../support/clock.js';
import { currentImageId } from '../../template/names.js';
import { findParts, resolutionOf, type FoundParts } from '../../template/resolve.js';
import { describeCaller } from '../../temporal/runs.js';
import { userDataFor } from '../user-data.js';

/** Ample for a reset run to take the updates that Temporal delivers to it again. */
const REDELIVERY_MS = 60_000;

export interface ResolveRequest {
  pin: Pin;
  template: ServerTemplate;
  /** The server's name. Absent for a pool, which resolves once for all of its members. */
  name?: string;
  /** The server that the new server will replace. */
  serverId?: string;
  adopt?: boolean;
  /** For a pool with data volumes: its name, and how many members it has room for. */
  pool?: { name: string; capacity: number };
}

export async function resolveNames(context: ActivityContext, request: ResolveRequest): Promise<ResolvedTemplate> {
  const { pin, template, pool } = request;
  const { plan } = resolutionOf(template, await findAndCheck(context, request));
  if (pool) await checkPartsOfPool(await context.open(pin), template, { ...pool, installation: pin.installation });
  return plan;
}

/** For `--replace`. Gives nothing just after a reset, as the consent is then an old one, given for another image. */
export async function findImageId(context: ActivityContext, pin: Pin, name: string): Promise<{ id?: string }> {
  const { resetAtMs = -Infinity } = (await describeCaller(context.client)) ?? {};
  return activityNow() < resetAtMs + REDELIVERY_MS ? {} : { id: await currentImageId(await context.open(pin), name) };
}

/** Also reads the secrets and asks the registries, so that no server is built only to fail on one of those. */
export async function findAndCheck(context: ActivityContext, request: ResolveRequest): Promise<FoundParts> {
  const { pin, template, name, serverId, adopt } = request;
  const found = await findParts(await context.open(pin), template, name === undefined);
  await userDataFor(context.secrets, template.userData, { server: name }, () => '');
  for (const { registry, options } of registrationsOf(template)) {
    await registryDriverFor(context, registry).check({ name, serverId, adopt, pin, options });
  }
  for (const { registry } of preparationsOf(template)) preparerFor(context, registry);
  return found;
}
