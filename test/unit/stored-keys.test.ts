import assert from 'node:assert/strict';
import { fromStoredKeys, toStoredKeys } from '../../protocol/stored-keys.js';
import { HOST_STORED_KEYS } from '../../workflows/host/state.js';
import { POOL_STORED_KEYS } from '../../workflows/pool/state.js';
import { SERVER_STORED_KEYS } from '../../workflows/server/state.js';

/** Carried data with every renamed key: as workers have stored it, and as the source names it. */
const CASES = {
  server: {
    table: SERVER_STORED_KEYS,
    stored: {
      ...{ surveyed: false, health: { sinceMs: 1 }, newerSeen: true, spared: true, member: { plan: { imageId: 'm' } } },
      attempt: {
        ...{ id: 'a', plan: { imageId: 'i' }, done: ['reserve'], reachableByMs: 2, over: true },
        made: { server: { doubtUntilMs: 3, lost: true }, volume: { id: 'v' } },
        registered: [{ done: true, options: { made: 'by a user' } }],
      },
    },
    source: {
      ...{ discovered: false, unhealthy: { sinceMs: 1 }, newerServerSeen: true, sparesNewerServer: true },
      member: { plan: { imageId: 'm' } },
      attempt: {
        ...{ id: 'a', resolved: { imageId: 'i' }, finishedSteps: ['reserve'], readinessDeadlineMs: 2 },
        needsRollback: true,
        created: { server: { lostCreateUntilMs: 3, mayHaveTwin: true }, volume: { id: 'v' } },
        registrations: [{ done: true, options: { made: 'by a user' } }],
      },
    },
  },
  pool: {
    table: POOL_STORED_KEYS,
    stored: {
      ...{ surveyed: true, births: 8, rollTo: 't', troubles: {}, told: 'false,undefined', censusAtMs: 0 },
      ...{ cloudInDoubt: false, confirmedAtMs: 4, news: true, plan: { freshUntilMs: 5 }, batch: 1 },
      members: { 0: { state: 'ready', born: 0 }, 3: { born: 7, owed: 'retry', unexpected: true } },
      healed: { 3: { count: 1, restUntilMs: 6 } },
    },
    source: {
      ...{ discovered: true, nextSerial: 8, rolloutTemplate: 't', memberProblems: {}, checkMembersAtMs: 0 },
      ...{ lastBroadcast: 'false,undefined', probeIsDue: false, specConfirmedAtMs: 4, passIsDue: true, batch: 1 },
      resolution: { freshUntilMs: 5 },
      members: { 0: { state: 'ready', serial: 0 }, 3: { serial: 7, queuedOrder: 'retry', newerThanHistory: true } },
      slotBackoffs: { 3: { count: 1, untilMs: 6 } },
    },
  },
  host: {
    table: HOST_STORED_KEYS,
    stored: { uuid: 'u', awaited: { sinceMs: 1 }, rollBack: false, resting: true, spared: true },
    source: { uuid: 'u', ironicWork: { sinceMs: 1 }, needsRollback: false, idle: true, sparesNewerNode: true },
  },
};

describe('carried state', () => {
  for (const [kind, { table, stored, source }] of Object.entries(CASES)) {
    it(`of a ${kind} is read from its stored keys, and written back to them`, () => {
      assert.deepEqual(fromStoredKeys(stored, table), source);
      assert.deepEqual(toStoredKeys(source, table), stored);
    });
  }
});
