// The checks that come before anything is reserved or created.
import type { ServerTemplate } from '../../../model/spec.js';
import { registrationsOf } from '../../../model/template.js';
import type { Pin } from '../../../protocol/pin.js';
import type { ResolvedTemplate } from '../../../protocol/resolved-template.js';
import type { ActivityContext } from '../../context.js';
import { registryDriverFor } from '../../registries/drivers.js';
import { resolveTemplate, type Resolution } from '../resolve-template.js';
import { userDataFor } from '../user-data.js';

export interface ResolveRequest {
  pin: Pin;
  template: ServerTemplate;
  /** The server's name. Absent for a pool, which resolves once for all of its members. */
  name?: string;
  /** The server that the new server will replace. */
  serverId?: string;
  adopt?: boolean;
}

export async function resolveNames(context: ActivityContext, request: ResolveRequest): Promise<ResolvedTemplate> {
  return (await resolveAndCheck(context, request)).plan;
}

/** Also reads the secrets and asks the registries, so that no server is built only to fail on one of those. */
export async function resolveAndCheck(context: ActivityContext, request: ResolveRequest): Promise<Resolution> {
  const { pin, template, ...server } = request;
  const resolution = await resolveTemplate(await context.open(pin), template);
  await userDataFor(context.secrets, template.userData, { server: server.name });
  for (const { registry, options } of registrationsOf(template)) {
    await registryDriverFor(context, registry).check({ ...server, pin, options });
  }
  return resolution;
}
