// For `muster plan`: what a spec's parts would mean for an apply.
import type { Consent } from '../../model/consent.js';
import { dataVolumesOf, hasParts } from '../../model/parts.js';
import { addAmounts, type Amounts } from '../../model/quota.js';
import { capacityOf } from '../../model/scaling.js';
import type { PoolSpec, ServerSpec } from '../../model/spec.js';
import type { Pin } from '../../protocol/pin.js';
import { foreignPartCause } from '../../protocol/parts.js';
import type { ActivityContext } from '../context.js';
import { deviceIdsOf, findHolder } from '../parts/holders.js';
import { listStableParts, type StampedPart } from '../parts/inventory.js';
import { checkPartsOfPool, surveyParts } from '../parts/survey.js';
import { Failure } from '../support/failures.js';
import { isNameOf } from './plan-strangers.js';

export interface PartFacts {
  /** The quota of the stable parts that wait for a server, and that a new server therefore does not need. */
  waiting: Amounts;
  /** Data volumes that would lose their name and be deleted, if servers are removed. */
  deletesVolumes: boolean;
}

/** Fails as the next build would. */
export async function gatherPartFacts(
  context: ActivityContext,
  pin: Pin,
  spec: ServerSpec | PoolSpec,
  { adopt }: Consent,
): Promise<PartFacts | undefined> {
  const { server: template, name } = spec;
  if (!hasParts(template)) return undefined;
  const [cloud, { installation }] = [await context.open(pin), pin];
  const pool = spec.kind === 'Pool' ? name : undefined;
  if (spec.kind === 'Pool') await checkPartsOfPool(cloud, template, { installation, name, capacity: capacityOf(spec) });
  else await surveyParts(context, { pin, owner: { installation, server: name }, template, forBuild: true });

  const ofNames = (await listStableParts(cloud)).filter(({ stamp }) => isNameOf(spec, stamp.server));
  const foreign = ofNames.find(({ stamp }) => stamp.installation !== installation || stamp.pool !== pool);
  if (foreign && !adopt)
    throw new Failure('ForeignOwner', foreignPartCause({ ...foreign, owner: foreign.stamp }).message);
  let waiting: Amounts = {};
  for (const part of ofNames) {
    const isHeld = part.kind === 'address' ? await findHolder(cloud, part, part.stamp) : deviceIdsOf(part).length > 0;
    if (!isHeld) waiting = addAmounts(waiting, quotaOf(part, spec));
  }
  return { waiting, deletesVolumes: dataVolumesOf(template).some(({ onDelete }) => onDelete === 'delete') };
}

function quotaOf(part: StampedPart, { server }: ServerSpec | PoolSpec): Amounts {
  if (part.kind !== 'volume') return part.kind === 'port' ? { ports: 1 } : { floatingIps: 1 };
  const wanted = dataVolumesOf(server).find(({ name }) => name === part.name);
  return wanted ? { volumes: 1, gigabytes: Math.min(wanted.sizeGb, part.volume.sizeGb) } : {};
}
