import { settingsOf } from '../../../protocol/in-place.js';
import { ownerOf } from '../state.js';
import type { Step } from '../step.js';

/** Gives a built server the security groups, metadata and tags that the spec has changed to. */
export const applySettings: Step = {
  appliesTo: (_template, { attempt }) => attempt?.formerSettings !== undefined,

  async run(server, attempt) {
    const summary = 'Change its settings';
    await server.waitWhilePaused(summary);
    const { formerSettings: former = {}, created } = attempt;
    const change = { serverId: created.server?.id ?? '', wanted: settingsOf(server.spec.server), former };
    const isApplied = await server.call(summary, (activities) =>
      activities.applySettings({ ...change, pin: server.pin, owner: ownerOf(server) }),
    );
    if (isApplied) server.progress.addEvent(`Changed its ${Object.keys(former).join(' and ')}.`);
    // A look at the server while the change was pending took it for drift. The nudge brings back any that is real.
    const drift = attempt.drift?.filter(({ key }) => !Object.hasOwn(former, key.split('.')[0] ?? ''));
    attempt.drift = drift?.length ? drift : undefined;
    // A further change may have come meanwhile.
    if (attempt.formerSettings === former) attempt.formerSettings = undefined;
    server.data.nudge ??= {};
  },
};
