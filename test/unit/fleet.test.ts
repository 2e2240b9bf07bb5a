import assert from 'node:assert/strict';
import { scrubConsole } from '../../activities/server/scrub-console.js';
import { differsOnlyInFleetKeys, diffSpecs } from '../../model/diff.js';
import { isSelected, parseSelector } from '../../model/labels.js';
import { scalesToZero } from '../../model/protection.js';
import { Revisions } from '../../workflows/runtime/revisions.js';
import { poolSpec, scalingPoolSpec, serverSpec } from '../support/specs.js';

describe('a selector', () => {
  it('chooses what meets every term', () => {
    const chooses = (text: string) => isSelected(parseSelector(text)!, { env: 'prod', 'a.b/team': 'web' });
    for (const text of ['env=prod', 'env==prod', ' env = prod , a.b/team ', 'env!=dev', 'tier!=db'])
      assert.ok(chooses(text), text);
    for (const text of ['env=dev', 'env=prod,tier', 'env!=prod', 'constructor']) assert.ok(!chooses(text), text);
  });

  it('is never read as choosing everything', () => {
    for (const text of ['', ' ', ',', 'env=', '=prod', 'env=prod,', 'a=b=c', 'a b', 'env in (a)', '!env'])
      assert.equal(parseSelector(text), undefined, text);
  });
});

describe('the difference of two specs', () => {
  it('names each key, and gives user data by its size', () => {
    const from = serverSpec('a', { metadata: { constructor: 'x' }, userData: 'one', networks: ['n'] });
    const to = {
      ...serverSpec('a', { userData: { template: 'three' }, networks: ['n', 'm'] }),
      labels: { env: 'dev' },
    };
    assert.deepEqual(diffSpecs(from, to), [
      { key: 'server.networks', from: ['n'], to: ['n', 'm'] },
      { key: 'server.metadata.constructor', from: 'x', to: undefined },
      { key: 'server.userData', from: '(3 characters)', to: '(5 characters)' },
      { key: 'labels.env', from: undefined, to: 'dev' },
    ]);
    const edited = serverSpec('a', { ...from.server, userData: 'two' });
    assert.equal(diffSpecs(from, edited)[0]!.to, '(as long, but changed)');
  });
});

describe('a map that is added empty', () => {
  it('is a change', () => {
    const [from, to] = [serverSpec('a'), serverSpec('a', { register: { custom: { dns: {} } } })];
    assert.deepEqual(diffSpecs(from, to), [{ key: 'server.register.custom.dns', from: undefined, to: {} }]);
    assert.ok(
      !differsOnlyInFleetKeys(from, to) && differsOnlyInFleetKeys(from, { ...from, labels: {}, protect: true }),
    );
  });
});

describe('scaling to zero', () => {
  it('is whatever lets a pool be left empty that could not be before', () => {
    const [two, onDemand] = [poolSpec('p', 2), scalingPoolSpec('p', { max: 2 })];
    assert.ok(scalesToZero(two, poolSpec('p', 0)) && scalesToZero(two, onDemand));
    assert.ok(scalesToZero(onDemand, scalingPoolSpec('p', { max: 0 })));
    assert.ok(!scalesToZero(two, scalingPoolSpec('p', { max: 2, min: 1 })) && !scalesToZero(onDemand, onDemand));
  });
});

describe('revisions', () => {
  function applyMany(count: number, userDataLength: number) {
    const revisions = new Revisions({});
    const specAt = (index: number) => serverSpec('a', { userData: String(index % 10).repeat(userDataLength) });
    for (let index = 1; index < count; index++) revisions.record(specAt(index - 1), specAt(index), { action: 'apply' });
    return revisions.list(specAt(count - 1)).map(({ revision }) => revision);
  }

  it('are the last ten, or fewer if they are large, but always include the one before', () => {
    assert.deepEqual(applyMany(12, 1), [3, 4, 5, 6, 7, 8, 9, 10, 11, 12]);
    assert.deepEqual(applyMany(12, 30_000), [10, 11, 12]);
    assert.deepEqual(applyMany(12, 100_000), [11, 12]);
  });
});

describe('a console', () => {
  const scrub = (output: string, secrets: string[] = [], hasUnknownSecrets = false) =>
    scrubConsole(output, secrets, { hasUnknownSecrets });

  it('loses what looks like a secret', () => {
    const lines = {
      '+ kubeadm join 10.0.0.1:6443 abcdef.0123456789abcdef': '+ kubeadm join 10.0.0.1:6443 ***',
      'runner --token s3cr3t --name ci': 'runner --token *** --name ci',
      'DB_PASSWORD="two words" run': 'DB_PASSWORD=*** run',
      '{"api_key": "abc"}': '{"api_key": ***}',
      'git clone https://bot:hunter2@git.test/x': 'git clone https://bot:***@git.test/x',
      '> Authorization: Bearer 0123456789abcdef': '> Authorization: Bearer ***',
      'token  = x, apiKey=y': 'token  = *** apiKey=***',
      'token: Bearer 0123456789abcdef': 'token: *** ***',
      'cloud-init: failed to run module scripts-user': 'cloud-init: failed to run module scripts-user',
    };
    assert.deepEqual(scrub(Object.keys(lines).join('\r\n')), Object.values(lines));
    assert.deepEqual(scrub('a\n-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY-----\nb'), [
      'a',
      '***',
      'b',
    ]);
  });

  it('loses the passwords that cloud-init makes up', () => {
    const heading = "Set the following 'random' passwords";
    assert.deepEqual(scrub(`${heading}\nroot:Zk3pQ9\nubuntu:x8Wq2m\n\nnext line`), [heading, '***', 'next line']);
  });

  it("loses each line of a secret file, and a registry's values that no worker knows", () => {
    assert.deepEqual(scrub('[ 3.1] + echo second-long-line', ['runcmd:\n  second-long-line']), ['[ 3.1] + echo ***']);
    assert.deepEqual(scrub('./register Zx81kkQpa7w2 unreachable-host', [], true), ['./register *** unreachable-host']);
  });

  it('is cut short only after that', () => {
    assert.deepEqual(scrub(`${'. '.repeat(148)}open-sesame`, ['open-sesame']), [`${'. '.repeat(148)}***`]);
  });
});
