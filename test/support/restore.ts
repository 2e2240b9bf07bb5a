/** Shorthand for tests that put Temporal's database back to an earlier state. */
import { eventually } from './eventually.js';
import { fault } from './fault-proxy.js';
import type { TestMuster } from './muster.js';
import { markUntouched, untilUntouched } from './untouched.js';

/** Takes the backup while the first such request, which `act` brings about, is on its way. */
export async function backUpDuring(t: TestMuster, request, act) {
  const hold = t.cloud.proxy.on(request, fault.hold('before'));
  await act();
  await eventually(() => hold.held > 0);
  const backup = await t.backUp();
  hold.release();
  return backup;
}

/** The cloud tells the time in whole seconds. */
export async function untilNextSecond() {
  const second = Math.floor(Date.now() / 1000);
  await eventually(() => Math.floor(Date.now() / 1000) > second);
}

export async function restore(t: TestMuster, backup: string) {
  const untouched = await markUntouched(t);
  await t.restore(backup);
  return { untouched, until: (ref, wanted) => untilUntouched(t, untouched, ref, wanted) };
}
