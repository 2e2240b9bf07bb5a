/** Mocha's root hooks: whatever a test started is closed after it, and a failed test shows what was going on. */
export interface Fixture {
  close(): Promise<unknown>;
  report?(): Promise<string>;
}

const ofSuite: Fixture[] = [];
let ofTest: Fixture[] | undefined;
let hooksRun = false;

/** Mocha imports a test file that it cannot require, and that file gets a second copy of this module, without hooks. */
function assertHooksRun() {
  if (hooksRun || !('describe' in globalThis)) return;
  throw new Error(
    'Nothing would close this fixture, because mocha could not require the test file. ' +
      'To see why, run the file again with DEBUG=mocha:esm-utils.',
  );
}

/** Closed after the present test or, if called in a `before` hook, after the present file. */
export function closeAfterTest<T extends Fixture>(fixture: T) {
  assertHooksRun();
  (ofTest ?? ofSuite).push(fixture);
  return fixture;
}

async function closeAll(fixtures: Fixture[]) {
  const errors: unknown[] = [];
  for (const fixture of fixtures.splice(0).reverse()) await fixture.close().catch((error) => errors.push(error));
  if (errors.length > 0) throw errors[0];
}

/** For a program that uses the fixtures outside mocha. */
export const closeFixtures = () => closeAll(ofSuite);

export const mochaHooks: Mocha.RootHookObject = {
  beforeAll() {
    hooksRun = true;
  },
  beforeEach() {
    ofTest = [];
  },
  async afterEach(this: Mocha.Context) {
    const fixtures = ofTest ?? [];
    ofTest = undefined;
    if (this.currentTest?.isFailed()) {
      const reports = await Promise.all([...ofSuite, ...fixtures].map((fixture) => fixture.report?.().catch(String)));
      const text = reports.filter(Boolean).join('\n');
      if (text) console.error(`\n--- After the failure of "${this.currentTest.fullTitle()}"\n${text}\n---\n`);
    }
    await closeAll(fixtures);
  },
  afterAll: closeFixtures,
};
