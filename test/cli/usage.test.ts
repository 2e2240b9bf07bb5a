import assert from 'node:assert/strict';
import { printable, toJson } from '../../cli/render/terminal.js';
import { freePort } from '../../common/ports.js';
import { SERVER_YAML } from '../client/samples.js';
import { cleanEnv, CLI, startProcess } from '../support/muster-process.js';

describe('muster without Temporal', () => {
  async function muster(args, { input = '', nodeFlags = [] } = {}) {
    const env = { ...cleanEnv(), TEMPORAL_ADDRESS: `127.0.0.1:${await freePort()}` };
    return startProcess(process.execPath, [...nodeFlags, CLI, ...args], { env, input }).ended;
  }

  it('shows its help without loading Temporal, zod or yaml', async () => {
    const refuseHeavy = `export function resolve(name, context, next) {
      if (/^(@temporalio|zod|yaml)/.test(name)) throw new Error(name);
      return next(name, context);
    }`;
    const url = (code) => `data:text/javascript,${encodeURIComponent(code)}`;
    const hook = url(`import { register } from 'node:module'; register(${JSON.stringify(url(refuseHeavy))});`);
    const { code, stdout, stderr } = await muster(['--help'], { nodeFlags: ['--import', hook] });
    assert.equal(code, 0, stderr);
    assert.match(stdout, /dev[^]*apply[^]*doctor[^]*Exit codes/);
  });

  it('exits 2 on a slip in the usage', async () => {
    const slips = [
      ['aply', /Did you mean apply/],
      ['get ci', /pool\/ci/],
      ['scale pool/ci -1', /whole number/],
      ['wait pool/ci --timeout 30', /with a unit/],
      ['delete pool/ci', /Add --yes/],
    ];
    for (const [line, message] of slips) {
      const { code, stdout, stderr } = await muster(line.split(' '));
      assert.deepEqual([code, stdout], [2, ''], line);
      assert.match(stderr, message);
    }
  });

  it('exits 2 on an invalid spec, before it looks for Temporal', async () => {
    const { code, stderr } = await muster(['apply', '-f', '-'], { input: SERVER_YAML.replace('image:', 'imgae:') });
    assert.equal(code, 2);
    assert.match(
      stderr,
      /^error: standard input:5: server\.imgae: unknown key; did you mean image\?\n.*nothing was started/,
    );
  });

  it('exits 1 with the address and the next step', async () => {
    const { code, stderr } = await muster(['get']);
    assert.equal(code, 1);
    assert.match(
      stderr,
      /^error: Cannot reach Temporal at 127\.0\.0\.1:\d+: nothing listens there\.\n.*muster dev.*\n$/,
    );
  });
});

describe('text from a cloud or a user', () => {
  const text = 'a\u001b[2J\u001b]0;title\u0007b\r\nc\u009b31m\u202ed\u0008é';

  it('is shown as one line without control sequences', () => assert.equal(printable(text), 'ab cdé'));

  it('is escaped in JSON, and comes back whole', () => {
    assert.match(toJson({ text }), /^[ -~é]+$/);
    assert.deepEqual(JSON.parse(toJson({ text }, 2)), { text });
  });
});
