import type { Pin } from '../../protocol/pin.js';
import type { ResolvedTemplate } from '../../protocol/resolved-template.js';
import { tryBriefly } from '../runtime/activities.js';
import type { ServerContext } from './state.js';

/** Turns the template's names into ids. It also reads the secrets and asks the registries, so a bad spec costs no server. */
export function resolveNames(server: ServerContext): Promise<ResolvedTemplate> {
  const { server: template, name } = server.spec;
  const request = { pin: server.pin, template, name, serverId: server.data.attempt?.created.server?.id };
  return server.call('Resolve names to ids', (activities) =>
    activities.resolveNames({ ...request, adopt: server.intent.consent.adopt }),
  );
}

/** The id that an image's name stands for now, if any. Gives no answer if Glance gave none in time. */
export function lookUpImage(pin: Pin, name: string): Promise<{ id?: string } | undefined> {
  return tryBriefly('Look up the image', (activities) => activities.findImageId(pin, name));
}
