import type { Client } from '@temporalio/client';
import type { Memo } from '../../protocol/memo.js';
import type { Pin } from '../../protocol/pin.js';
import { quoted, SEARCH_ATTRIBUTES } from '../../protocol/search-attributes.js';
import type { ActivityContext } from '../context.js';
import { isIronicScope } from '../host/pin.js';
import { outgoing } from '../support/outgoing.js';
import { OPEN } from '../temporal/runs.js';
import { optionalDimensions, readQuotaSnapshot } from './snapshot.js';

/**
 * Reports every project in use to `onQuota`. A ledger reads the usage only before it grants, so its last reading is
 * soon out of date.
 */
export async function refreshQuotas(context: ActivityContext): Promise<void> {
  const pins = await scopesInUse(context.client);
  context.options.onScopesInUse?.(pins.map(({ scope }) => scope));
  const projects = pins.filter(({ scope }) => !isIronicScope(scope));
  const readings = projects.map(async (pin) => {
    const { usage, reserved } = await readQuotaSnapshot(
      context,
      pin,
      await optionalDimensions(await context.open(pin)),
    );
    context.options.onQuota?.(pin.scope, pin.cloud, usage, reserved);
  });
  const failed = (await Promise.allSettled(readings)).find((reading) => reading.status === 'rejected');
  if (failed) throw new Error((await outgoing({ fault: String(failed.reason) }, context.secrets)).fault);
}

/** One workflow of each scope is enough, so each query leaves out the scopes that are already known. */
async function scopesInUse(client: Client): Promise<Pin[]> {
  const { scope, kind } = SEARCH_ATTRIBUTES;
  const conditions = [OPEN, `${kind.name} IS NOT NULL`, `${scope.name} IS NOT NULL`, `${kind.name} != 'Lease'`];
  const pins: Pin[] = [];
  for (;;) {
    let pin: Pin | undefined;
    for await (const { memo } of client.workflow.list({ query: conditions.join(' AND '), pageSize: 10 })) {
      if ((pin = (memo as Memo | undefined)?.pin)) break;
    }
    if (!pin || pins.some((known) => known.scope === pin.scope)) return pins;
    pins.push(pin);
    conditions.push(`${scope.name} != ${quoted(pin.scope)}`);
  }
}
