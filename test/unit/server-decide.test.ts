import assert from 'node:assert/strict';
import { decide, type ServerState } from '../../workflows/server/decide.js';

const atRest = { discovered: true, avoided: {}, template: 'v1', backingOff: false, mayReplace: false };
const building = { id: 'a', template: 'v1', finishedSteps: [], created: {}, registrations: [] };
const running = { ...building, protected: true };
const outdated = { ...running, template: 'v0' };
const oldImage = { ...running, hasOldImage: true };
const lost = (loss) => ({ ...running, lostAddress: { loss } });
const member = { pool: 'ci', slot: 0 };
const unhealthy = { cause: { reason: 'ServerError', message: '' }, sinceMs: 0, replaceable: false };

const CASES: [ServerState, string, object][] = [
  ['Discovering', 'before its first list of the cloud', { discovered: false }],
  ['Discovering', 'as a member that may have a server to pick up', { discovered: false, member }],
  ['Building', 'with no attempt yet', {}],
  ['Building', 'as a member with its attempt still to make', { member: { ...member, plan: {} } }],
  ['Retiring', 'as a member whose attempt is used up', { member }],
  ['RollingBack', 'before it backs off', { attempt: { ...building, needsRollback: true }, backingOff: true }],
  ['CheckingForNewerServer', 'in the middle of a backoff', { newerServerSeen: true, backingOff: true }],
  ['BackingOff', 'before a failed discovery is tried again', { discovered: false, backingOff: true }],
  ['Running', 'once it is protected', { attempt: running }],
  ['Running', 'with --replace and nothing to replace', { attempt: running, mayReplace: true }],
  ['Running', 'as an outdated member, which its pool replaces', { attempt: outdated, member, mayReplace: true }],
  ['Unhealthy', 'in ERROR', { attempt: running, unhealthy }],
  ['Outdated', 'with another template and no consent', { attempt: outdated }],
  ['Replacing', 'with consent, even in ERROR', { attempt: outdated, unhealthy, mayReplace: true }],
  ['Replacing', "with consent, once its image's name has moved on", { attempt: oldImage, mayReplace: true }],
  ['Running', "without consent, although its image's name has moved on", { attempt: oldImage }],
  ['RestoringAddress', 'once its floating IP is released', { attempt: lost('gone') }],
  ['Running', 'with a floating IP that now serves another port', { attempt: lost('moved') }],
  ['Unhealthy', 'in ERROR, before its floating IP is restored', { attempt: lost('gone'), unhealthy }],
  [
    'LookingAgain',
    'in the middle of a backoff',
    { attempt: running, nudge: {}, nudgeIsUrgent: true, backingOff: true },
  ],
];

describe('a server', () => {
  for (const [state, when, situation] of CASES) {
    it(`is ${state} ${when}`, () => assert.equal(decide({ ...atRest, ...situation }), state));
  }
});
