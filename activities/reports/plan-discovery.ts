// For `muster plan`: what a workflow that has not listed the cloud yet would pick up or import.
import type { Consent } from '../../model/consent.js';
import { endsAttempt } from '../../model/reasons.js';
import { refOf } from '../../model/ref.js';
import type { PoolSpec, ServerSpec } from '../../model/spec.js';
import { resourceKindsOf } from '../../model/template.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import type { Pin } from '../../protocol/pin.js';
import { quoted } from '../../protocol/search-attributes.js';
import type { StampedResource } from '../../protocol/stamp.js';
import type { ActivityContext } from '../context.js';
import { discoverInCloud } from '../discovery/find-stamped.js';
import { checkImport } from '../server/import.js';
import { Failure } from '../support/failures.js';
import { listMemberRuns, listRuns, TERMINATED, type Run } from '../temporal/runs.js';
import type { SpecFacts } from './plan-facts.js';

type Discovered = Pick<SpecFacts, 'found' | 'foreign' | 'imports' | 'importRefused' | 'problem'> & {
  serverId?: string;
};

export async function previewDiscovery(
  context: ActivityContext,
  pin: Pin,
  spec: ServerSpec | PoolSpec,
  { adopt }: Consent,
): Promise<Discovered> {
  const { name, server: template } = spec;
  const request = { cloud: spec.cloud, pin, name, kinds: resourceKindsOf(template) };
  const { own, foreign } = await discoverInCloud(context, spec.kind, request, () => terminatedRunsOf(context, spec));

  const [id, ownServerId] = [spec.kind === 'Server' && spec.existing, own.find(isStandingServer)?.id];
  if (id && id !== ownServerId) {
    const owner = { installation: pin.installation, server: name };
    try {
      if (await checkImport(await context.open(pin), { pin, id, owner, template, adopt, ownServerId }))
        return { imports: true, found: [templateFingerprint(template)], serverId: id };
    } catch (error) {
      if (!(error instanceof Failure && endsAttempt(error.cause))) throw error;
      return { importRefused: true, problem: error.cause };
    }
  }

  const servers = (adopt ? [...own, ...foreign] : own).filter(isStandingServer);
  return {
    found: [...new Map(servers.map(({ stamp }) => [stamp.server, stamp.template ?? ''])).values()],
    foreign: adopt ? [] : foreign.slice(0, 2),
    serverId: servers[0]?.id,
  };
}

function isStandingServer({ kind, deleting }: StampedResource): boolean {
  return kind === 'server' && !deleting;
}

function terminatedRunsOf({ client }: ActivityContext, spec: ServerSpec | PoolSpec): Promise<Run[]> {
  if (spec.kind === 'Pool') return listMemberRuns(client, spec.name, TERMINATED);
  return listRuns(client, `WorkflowId = ${quoted(refOf(spec))}`, TERMINATED);
}
