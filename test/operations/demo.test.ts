import assert from 'node:assert/strict';
import { freePort } from '../../common/ports.js';
import { cleanEnv, startCli } from '../support/muster-process.js';

describe('muster demo', () => {
  it("gets through its faults and ends, whatever the user's own settings are", async () => {
    const env = { ...cleanEnv(), TEMPORAL_NAMESPACE: 'theirs', TEMPORAL_API_KEY: 'theirs', OS_CLOUD: 'theirs' };
    const ports = ['--port', `${await freePort()}`, '--ui-port', `${await freePort()}`];
    const { code, stdout, stderr } = await startCli(['demo', ...ports], { env }).ended;

    assert.equal(code, 0, stdout + stderr);
    assert.match(stdout, /on the dashboard, http:\/\/127\.0\.0\.1:\d+/);
    assert.match(stdout, /ImageNotFound.*BuildFailed.*Ready .*Ironic node.*kill -9.*12 of 12 ready/s);
    assert.match(stdout, /waits: pool\/jobs: .*runner-image.*runs on jobs-.*kill -9.*runs on jobs-/s);
    assert.match(stdout, /jobs served +10\n +machines built +10\n +machines shared +0\n +cores still reserved +0\n/);
    assert.match(stdout, /servers wanted +12\n +servers created +12\n +cores still reserved +0\n/);
  });
});
