import type { ResolvedTemplate } from '../../protocol/resolved-template.js';
import type { ServerContext } from './state.js';

/** Turns the template's names into ids. It also reads the secrets and asks the registries, so a bad spec costs no server. */
export function resolveNames(server: ServerContext): Promise<ResolvedTemplate> {
  const { server: template, name } = server.spec;
  const request = { pin: server.pin, template, name, serverId: server.data.attempt?.created.server?.id };
  return server.call('Resolve names to ids', (activities) =>
    activities.resolveNames({ ...request, adopt: server.intent.consent.adopt }),
  );
}
