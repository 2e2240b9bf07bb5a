import assert from 'node:assert/strict';
import { freePort } from '../../common/ports.js';
import { openConnection } from '../../common/temporal-connection.js';

describe('a connection to Temporal', () => {
  it('fails a call that waits for its retry when it is closed, and throws nothing from a timer', async () => {
    const closeOnRetry = () => (void connection.close(), 10);
    const connection = openConnection(
      { address: `127.0.0.1:${await freePort()}` },
      { initialIntervalMs: closeOnRetry },
    );
    await assert.rejects(connection.workflowService.getSystemInfo({}), /The connection was closed/);
  });
});
