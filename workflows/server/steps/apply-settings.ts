import { settingsOf } from '../../../protocol/in-place.js';
import { ownerOf } from '../state.js';
import type { Step } from '../step.js';

/** Gives a built server the security groups, metadata and tags that the spec has changed to. */
export const applySettings: Step = {
  appliesTo: (_template, { attempt }) => attempt?.formerSettings !== undefined,

  async run(server, attempt) {
    const { formerSettings: former = {}, created } = attempt;
    const change = { serverId: created.server?.id ?? '', wanted: settingsOf(server.spec.server), former };
    const isApplied = await server.call('Change its settings', (activities) =>
      activities.applySettings({ ...change, pin: server.pin, owner: ownerOf(server) }),
    );
    if (isApplied) server.progress.addEvent(`Changed its ${Object.keys(former).join(' and ')}.`);
    // A further change may have come meanwhile.
    if (attempt.formerSettings === former) attempt.formerSettings = undefined;
    server.data.nudge ??= {};
  },
};
