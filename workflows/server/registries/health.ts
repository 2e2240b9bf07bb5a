// What a server's registries say of its health. The audit asks them too, and nudges the server when their word changes.
import type { Cause } from '../../../model/reasons.js';
import { registrationsOf } from '../../../model/template.js';
import { canonicalJson } from '../../../protocol/fingerprint.js';
import type { Attempt, RegistrationRecord, ServerContext } from '../state.js';
import { registryCallOf } from './call.js';

/** The registrations whose health counts. One that the spec has since changed or dropped has no say. */
export function watchedRegistrations({ spec, data }: ServerContext, attempt: Attempt): RegistrationRecord[] {
  const withHealth = attempt.registrations.filter(({ done, hasHealth }) => done && hasHealth);
  if (!data.isChangingInPlace) return withHealth;
  const wanted = registrationsOf(spec.server).map(canonicalJson);
  return withHealth.filter(({ registry, options }) => wanted.includes(canonicalJson({ registry, options })));
}

/** What is wrong with the server, if anything. A registry that has lost the server is told of it again by the next pass. */
export async function askRegistriesForHealth(server: ServerContext, attempt: Attempt): Promise<Cause | undefined> {
  const watched = watchedRegistrations(server, attempt);
  const calls = watched.map((record) => registryCallOf(server, attempt, record));
  const answers = await server.call('Ask its registries how it is', (activities) => activities.readHealth(calls));

  for (const record of watched.filter((_, index) => answers[index]?.state === 'unregistered')) {
    record.done = false;
    server.progress.setPhase('Provisioning');
  }
  const complaint = answers.find((answer) => answer.state === 'unhealthy');
  if (complaint) return { reason: 'NodeUnhealthy', message: complaint.message };

  const { unhealthy } = server.data;
  if (unhealthy?.cause.reason !== 'NodeUnhealthy' || !answers.some(({ state }) => state === 'unknown'))
    return undefined;
  // No server is replaced on old evidence, so its time to recover starts again.
  unhealthy.sinceMs = Date.now();
  return unhealthy.cause;
}
