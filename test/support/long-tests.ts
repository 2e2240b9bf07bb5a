// With MUSTER_TEST_SKIP_LONG set, each test whose full title has a line of test/long-tests shows as pending.
import { readFileSync } from 'node:fs';

export const LONG_TESTS = readFileSync(new URL('../long-tests', import.meta.url), 'utf8')
  .split('\n')
  .filter(Boolean);

const isLong = (test: Mocha.Test) => LONG_TESTS.some((title) => test.fullTitle().includes(title));

/** A pending suite runs no hooks, so it starts nothing either. */
function markLongTests(suite: Mocha.Suite): boolean {
  const pending = [...suite.tests.map((test) => (test.pending ||= isLong(test))), ...suite.suites.map(markLongTests)];
  if (!suite.root && pending.length > 0 && pending.every(Boolean)) suite.pending = true;
  return suite.pending;
}

export const mochaHooks = {
  beforeAll(this: Mocha.Context) {
    if (process.env.MUSTER_TEST_SKIP_LONG) markLongTests(this.test!.parent!);
  },
};
