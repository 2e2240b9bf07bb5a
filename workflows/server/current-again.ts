// A server that was picked up may have been built from a template that its workflow does not have, as after a restore.
// Once that template comes, the server gets what was left undone for want of it.
import { addressLifeOf } from '../../model/parts.js';
import type { ServerTemplate } from '../../model/spec.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import { differsInRegistries } from '../../protocol/in-place.js';
import { cloudOutranksHistory } from './newer-server.js';
import type { Attempt, ServerContext } from './state.js';

export function lacksOwnTemplate({ data: { attempt }, spec }: ServerContext): boolean {
  return attempt?.protected === true && attempt.template !== templateFingerprint(spec.server);
}

/** For a member. Its pool's later templates are for other servers, and reach it only as changes in place. */
export function takeOwnTemplate(server: ServerContext, template: ServerTemplate): void {
  const { data, intent, spec } = server;
  const { attempt } = data;
  if (!lacksOwnTemplate(server) || attempt?.template !== templateFingerprint(template) || !cloudOutranksHistory())
    return;
  intent.setSpec({ ...spec, server: template });
  if (differsInRegistries(spec.server, template)) data.isChangingInPlace = true;
  reopenAddressStep(server, attempt);
  data.nudge ??= {};
  intent.restartPass();
}

/** For a server that has just become current. Discovery gives an outdated server no floating IP. */
export function reopenAddressStep({ spec }: ServerContext, attempt: Attempt): void {
  const lacksAddress = addressLifeOf(spec.server) === 'attempt' && !attempt.created.address;
  if (lacksAddress && attempt.finishedSteps.includes('address') && cloudOutranksHistory())
    attempt.finishedSteps = attempt.finishedSteps.filter((step) => step !== 'address');
}
