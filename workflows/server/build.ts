import { formatDuration, parseDuration } from '../../model/duration.js';
import { refOf } from '../../model/ref.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import type { ResolvedTemplate } from '../../protocol/resolved-template.js';
import { choose } from '../choices.js';
import { acquireHold, releaseHold } from '../ledger/holds.js';
import { AttemptFailed, Interrupted } from '../lifecycle/failures.js';
import { patchedInFormat2 } from '../patches.js';
import { createOnce, doubtLastsMs } from './create-once.js';
import { recordHealth } from './health.js';
import { register } from './registration.js';
import { hasTouchedCloud, newAttempt, ownerOf, stampOf, type Attempt, type ServerRun, type Step } from './state.js';

/** One attempt, from top to bottom. What is done is skipped, so it can be entered again at any point. */
export async function build(run: ServerRun): Promise<void> {
  await run.wait(() => !run.state.paused);
  const attempt = (run.data.attempt ??= newAttempt(run));
  const { bootVolume, floatingIp, readiness } = run.spec.server;
  const step = async (name: Step, work: (run: ServerRun, attempt: Attempt) => Promise<void>): Promise<void> => {
    if (attempt.done.includes(name) || run.data.health) return;
    await run.unless(
      () => isUnwanted(run, attempt),
      () => work(run, attempt),
    );
    attempt.done.push(name);
  };

  await step('reserve', reserve);
  if (bootVolume) await step('volume', createVolume);
  await step('boot', boot);
  if (floatingIp) await step('address', createAddress);
  // Nova counts a server only once it is scheduled, so the hold lasts until now.
  await step('handover', () => releaseHold(run, attempt.id));
  if (readiness) await step('readiness', awaitReadiness);
  if (run.data.health) return;
  await register(run, attempt);
  // A new template that came during the last call was accepted because this server could still be rolled back.
  if (run.interrupted && isUnwanted(run, attempt) && patchedInFormat2('heed-late-apply')) throw new Interrupted();
  attempt.protected = true;
}

/** An attempt is dropped for a new template, and for a pause that finds it with nothing but a reservation. */
export function isUnwanted(run: ServerRun, attempt: Attempt): boolean {
  if (attempt.protected) return false;
  return attempt.template !== templateFingerprint(run.spec.server) || (run.state.paused && !hasTouchedCloud(attempt));
}

export function resolve(run: ServerRun): Promise<ResolvedTemplate> {
  const { server: template, name } = run.spec;
  const request = { pin: run.pin, template, name, serverId: run.data.attempt?.made.server?.id };
  return run.call('Resolve names to ids', (steps) =>
    steps.resolveNames({ ...request, adopt: run.state.consent.adopt }),
  );
}

async function reserve(run: ServerRun, attempt: Attempt): Promise<void> {
  const { member, avoided } = run.data;
  attempt.plan ??= member?.plan ?? (await resolve(run));
  attempt.choice ??= choose(attempt.plan, avoided, Date.now());
  await acquireHold(run, {
    id: attempt.id,
    owner: member ? refOf({ kind: 'Pool', name: member.pool }) : run.ref,
    amounts: attempt.choice.amounts,
    graceMs: doubtLastsMs(run.policy),
  });
}

function orderOf(run: ServerRun, attempt: Attempt) {
  const { plan, choice } = attempt;
  if (!plan || !choice) throw new Error('A create came before its reservation');
  return { pin: run.pin, stamp: stampOf(run, attempt), template: run.spec.server, plan, choice };
}

async function createVolume(run: ServerRun, attempt: Attempt): Promise<void> {
  const volume = await createOnce(run, attempt, 'volume', (steps, sendByMs) =>
    steps.createBootVolume({ ...orderOf(run, attempt), sendByMs }),
  );
  await pollUntil(run, volume.createdAtMs, 'The boot volume is still being made', (untilMs) =>
    run.watch('Wait for the boot volume', (steps) => steps.awaitBootVolume(run.pin, volume.id, untilMs())),
  );
}

async function boot(run: ServerRun, attempt: Attempt): Promise<void> {
  const { id, createdAtMs, cloudTimeMs } = await createOnce(run, attempt, 'server', (steps, sendByMs) =>
    steps.createServer({ ...orderOf(run, attempt), volumeId: attempt.made.volume?.id, sendByMs }),
  );
  await pollUntil(run, createdAtMs, `Server ${id} is still building, with no fault,`, async (untilMs) => {
    const view = await run.watch('Poll for ACTIVE or a fault', (steps) =>
      steps.pollForFault({ pin: run.pin, id, owner: ownerOf(run), cloudTimeMs, untilMs: untilMs() }),
    );
    if (view.building) return false;
    attempt.addresses = view.addresses;
    if (attempt.protected) recordHealth(run, view.trouble);
    else if (view.trouble) {
      const message = `Server ${id} (${attempt.choice?.label}) failed to build: it is ${view.status}.`;
      throw new AttemptFailed({
        reason: view.overQuota ? 'QuotaExceeded' : 'BuildFailed',
        message,
        fault: view.trouble.fault,
      });
    } else run.note(`Server ${id} is ACTIVE.`);
    return true;
  });
}

/** Only a good read that still says "building" is a timeout. An outage, however long, is not. */
async function pollUntil(
  run: ServerRun,
  sinceMs: number,
  stillWaiting: string,
  poll: (untilMs: () => number) => Promise<boolean>,
): Promise<void> {
  const deadlineMs = sinceMs + run.policy.buildTimeoutMs;
  // After an outage the first good read returns at once, so that the problem is taken down.
  while (!(await poll(() => (run.obstacle ? 0 : deadlineMs)))) {
    if (Date.now() < deadlineMs) continue;
    const message = `${stillWaiting} after ${formatDuration(Date.now() - sinceMs)}.`;
    throw new AttemptFailed({ reason: 'BuildTimeout', message });
  }
}

async function createAddress(run: ServerRun, attempt: Attempt): Promise<void> {
  const serverId = attempt.made.server?.id ?? '';
  const request = { pin: run.pin, stamp: stampOf(run, attempt), template: run.spec.server, serverId };
  const { id } = await createOnce(run, attempt, 'address', (steps, sendByMs) =>
    steps.createFloatingIp({ ...request, sendByMs }),
  );
  // Nova shows a floating address only once Neutron has told it, which may be a while.
  const floating = await run.call('Read the floating address', (steps) => steps.readFloatingIp(run.pin, id));
  const fixed = (attempt.addresses ?? []).filter(({ address }) => address !== floating);
  attempt.addresses = [...fixed, { network: fixed[0]?.network ?? '', address: floating, version: 4, type: 'floating' }];
}

async function awaitReadiness(run: ServerRun, attempt: Attempt): Promise<void> {
  const { tcpPort = 0, timeout = '5m' } = run.spec.server.readiness ?? {};
  const timeoutMs = parseDuration(timeout);
  const untilMs = (attempt.reachableByMs ??= Date.now() + timeoutMs);
  const request = { addresses: attempt.addresses ?? [], port: tcpPort, untilMs, timeoutMs };
  let open = false;
  while (!open) open = await run.watch(`Wait for TCP port ${tcpPort}`, (steps) => steps.awaitTcpPort(request));
}
