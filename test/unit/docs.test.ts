import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { REASONS_PAGE, reasonsPage } from '../../scripts/write-reasons.js';
import { LONG_TESTS } from '../support/long-tests.js';
import { ROOT } from '../support/muster-process.js';

describe('the manual', () => {
  it("has today's reasons (run: npm run reasons)", async () => {
    assert.equal(readFileSync(REASONS_PAGE, 'utf8'), await reasonsPage());
  });

  it('links only to files that exist', () => {
    const docs = readdirSync(join(ROOT, 'docs')).filter((name) => name.endsWith('.md'));
    const pages = ['README.md', 'CONTRIBUTING.md', ...docs.map((name) => join('docs', name))];
    const links = pages.flatMap((page) =>
      [...readFileSync(join(ROOT, page), 'utf8').matchAll(/\]\((?!https?:)([^)#]+)/g)].map(([, path]) =>
        join(dirname(page), path),
      ),
    );
    assert.ok(links.length > 20);
    assert.deepEqual(
      links.filter((path) => !existsSync(join(ROOT, path))),
      [],
    );
  });
});

describe('the list of long tests', () => {
  it('names only tests that exist', () => {
    const files = readdirSync(join(ROOT, 'test'), { recursive: true, encoding: 'utf8' }).filter((it) =>
      it.endsWith('.ts'),
    );
    const source = files.map((name) => readFileSync(join(ROOT, 'test', name), 'utf8')).join();
    assert.deepEqual(
      LONG_TESTS.filter((title) => !source.includes(title)),
      [],
    );
  });
});
