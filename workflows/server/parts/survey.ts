// Reads the server's parts from the cloud, and keeps the workflow's record of them.
import { deletableVolumesOf, hasParts, stableKindsOf } from '../../../model/parts.js';
import type { ServerTemplate } from '../../../model/spec.js';
import { foreignPartCause, type MatchedPart, type PartsSurvey } from '../../../protocol/parts.js';
import { assign } from '../../runtime/assign.js';
import { AttemptFailed } from '../../runtime/failures.js';
import { ownerOf, type PartsRecord, type ServerContext, type ServerData } from '../state.js';
import { warn } from '../warnings.js';

/** A name keeps its stable parts through a template that has none, until they are tidied away. */
export function usesParts(template: ServerTemplate, { parts }: ServerData): boolean {
  return parts !== undefined || hasParts(template);
}

export function partsOf({ data }: ServerContext): PartsRecord {
  return (data.parts ??= { known: [] });
}

export function addressPartOf({ parts }: ServerData): MatchedPart | undefined {
  return parts?.matched?.find(({ kind }) => kind === 'address');
}

interface SurveyOptions {
  template?: ServerTemplate;
  forBuild?: boolean;
  zone?: string;
}

/** Without a template, all the name's stable parts are given as unused. */
export function listParts(server: ServerContext, options: SurveyOptions = {}): Promise<PartsSurvey> {
  const request = {
    ...options,
    pin: server.pin,
    owner: ownerOf(server),
    known: server.data.parts?.known,
    kinds: stableKindsOf(server.spec.server),
  };
  return server.call('Look for its volumes, ports and addresses', (activities) => activities.surveyParts(request));
}

/** A second, empty volume must never be made beside one that another installation keeps under this name. */
export async function listAndAdoptParts(server: ServerContext, options: SurveyOptions): Promise<PartsSurvey> {
  for (;;) {
    const survey = await listParts(server, options);
    const [first] = survey.foreign;
    if (!first || !(options.forBuild ?? server.intent.consent.adopt)) return survey;
    if (!server.intent.consent.adopt) throw new AttemptFailed(foreignPartCause(first));
    for (const { kind, id, owner } of survey.foreign) {
      const request = { pin: server.pin, kind, id, owner, to: ownerOf(server) };
      await server.call(`Adopt the ${kind}`, (activities) => activities.restampPart(request));
      server.progress.addEvent(`Adopted ${kind} ${id} from installation ${owner.installation}.`);
    }
  }
}

/** Measures the parts against `template`, and records the result. */
export async function surveyParts(server: ServerContext, options: SurveyOptions): Promise<PartsSurvey> {
  const survey = await listAndAdoptParts(server, options);
  const { matched, unused } = survey;
  const parts = partsOf(server);
  const known = [...matched.filter(({ named }) => !named), ...unused].map(({ kind, id }) => ({ kind, id }));
  for (const { kind, id } of parts.known.filter((former) => !known.some(({ id }) => id === former.id))) {
    warn(server, `The ${kind} ${id} of ${server.spec.name} was deleted or taken, and not by Muster.`);
  }
  const deletable = [
    ...new Set([...(parts.deletable ?? []), ...deletableVolumesOf(options.template ?? server.spec.server)]),
  ];
  assign(parts, { known, matched, unused, deletable });
  return survey;
}

export function forgetPart({ data: { parts } }: ServerContext, id: string): void {
  if (!parts) return;
  parts.known = parts.known.filter((part) => part.id !== id);
  parts.unused = parts.unused?.filter((part) => part.id !== id);
}
