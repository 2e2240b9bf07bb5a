import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { parseSpecs } from '../../client/index.js';
import { YamlFile } from '../../common/yaml/file.js';
import { checkSpec } from '../../model/schema/check.js';
import { formatIssue } from '../../model/spec-issue.js';
import { specJsonSchema } from '../../model/schema/shape.js';
import { failure, POOL, SERVER, SERVER_YAML } from './samples.js';

const errorIn = async (text) => (await failure(parseSpecs(text, { file: 'f' }), 'InvalidSpec')).message;
const changed = (from, to) => SERVER_YAML.replace(from, to);
const added = (lines) => `${SERVER_YAML}${lines}\n`;
const documents = (...specs) => specs.map((spec) => JSON.stringify(spec)).join('\n---\n');
const scaled = (scaling) => documents({ ...POOL, replicas: undefined, scaling });
const PLACEHOLDERS =
  'the placeholders are ${muster.name}, ${muster.pool}, ${muster.index}, ${muster.zone}, ${muster.secret.NAME}, ${muster.REGISTRY.KEY}';

describe('mistakes in specs', () => {
  const mistakes = [
    [changed('image:', 'imgae:'), 'f:5: server.imgae: unknown key; did you mean image?'],
    [added('  key_name: k'), 'f:8: server.key_name: unknown key; did you mean keyName?'],
    [added('keyName: k'), 'f:8: keyName: unknown key here; it belongs under server'],
    [added('  policy: {}'), 'f:8: server.policy: unknown key here; it belongs at the top level'],
    [added('replicas: 2'), 'f:8: replicas: unknown key here; it is for kind Pool'],
    [added('  bootVolume: {sizeGb: 1, x: 1}'), 'f:8: server.bootVolume.x: unknown key; the keys here are sizeGb, type'],
    [changed('  flavor: tiny\n', ''), 'f:4: server.flavor: is missing'],
    [changed('lab-image', ''), 'f:5: server.image: has no value; it must be text'],
    [changed('[]', 'net'), 'f:7: server.networks: must be a list: put it in [ ]'],
    [changed('[]', '\n    - a\n    - [b]'), 'f:9: server.networks.1: must be text or {network: ...} or {port: ...}'],
    [changed('tiny', '{core: 2}'), 'f:6: server.flavor.core: unknown key; did you mean cores?'],
    [changed('tiny', '{cores: many}'), 'f:6: server.flavor.cores: must be a whole number'],
    [added('  userData: {secrt: a}'), 'f:8: server.userData.secrt: unknown key; did you mean secret?'],
    [
      added('  userData: [a]'),
      'f:8: server.userData: must be text or {file: ...} or {template: ...} or {templateFile: ...} or {base64: ...} or {secret: ...}',
    ],
    [added('  configDrive: maybe'), 'f:8: server.configDrive: must be true or false'],
    [changed('Server', 'server'), 'f:1: kind: must be Server, Pool or Host; did you mean Server?'],
    [changed('kind: Server\n', ''), 'f:1: kind: is missing; it must be Server, Pool or Host'],
    [changed('kind', 'Kind'), 'f:1: Kind: unknown key; did you mean kind?'],
    [SERVER_YAML + SERVER_YAML, 'f:8: repeats the key of line 1; is a --- missing?'],
    [`\`\`\`yaml\n${SERVER_YAML}\`\`\``, 'f:1: has a Markdown fence; remove the ``` lines'],
    [`// web\n${documents(SERVER)}`, 'f:1: has a // comment; comments start with #'],
    [changed('name: ', 'name:\u00a0'), 'f:2: has a no-break space; type an ordinary one in its place'],
    [SERVER_YAML.replaceAll('  ', '\u00a0\u00a0'), 'f:5: is indented with no-break spaces; type ordinary ones'],
    [added('  volumes: [{name: a, sizeGb: 1}, {name: a, sizeGb: 2}]'), 'f:8: server.volumes.1: is listed twice'],
    [
      added('  volumes: [{name: a, sizeGb: 1, onDelete: kep}]'),
      'f:8: server.volumes.0.onDelete: must be keep or delete',
    ],
    [added('  volumes: [{name: a}]'), 'f:8: server.volumes.0.sizeGb: is missing'],
    [added('  availabilityZone: {spread: [a, a]}'), 'f:8: server.availabilityZone.spread: must not list a zone twice'],
    [changed('[]', '[{network: a, fixedIp: 10.0.0}]'), 'f:7: server.networks.0.fixedIp: must be an IP address'],
    [
      changed('[]', '[{network: a, subnet: s}]'),
      'f:7: server.networks.0.subnet: needs stable: true, as only a port that Muster makes can ask for a subnet',
    ],
    [
      changed('[]', '[{network: a, port: b}]'),
      'f:7: server.networks.0.port: cannot be given with the keys beside it; keep one form',
    ],
    [
      documents({ ...POOL, server: { ...POOL.server, volumes: [{ volume: 'v' }] } }),
      'f:1: server.volumes.0.volume: cannot be shared by the members of a pool: use {name: NAME, sizeGb: N}, to make a volume for each',
    ],
    [added('  metadata: {__proto__: a}'), 'f:8: server.metadata.__proto__: cannot be a key; choose another name'],
    ['hello', 'f:1: the spec must be a map of keys'],
    [documents({ ...POOL, replicas: -1 }), 'f:1: replicas: must not be negative'],
    [documents({ ...POOL, replicas: 1.5 }), 'f:1: replicas: must be a whole number'],
    [documents({ ...POOL, replicas: 10_001 }), 'f:1: replicas: must be at most 10000'],
    [documents({ ...POOL, replicas: undefined }), 'f:1: replicas: is missing'],
    [documents({ ...POOL, replicas: undefined, replics: 1 }), 'f:1: replics: unknown key; did you mean replicas?'],
    [
      documents({ ...POOL, scaling: { max: 3 } }),
      'f:1: scaling: cannot be given with replicas: keep replicas for a fixed size, or scaling for a size that follows the leases',
    ],
    [scaled({ min: 4, max: 3 }), 'f:1: scaling.min: must not be above max, which is 3'],
    [scaled({ spare: 4, max: 3 }), 'f:1: scaling.spare: must not be above max, which is 3'],
    [scaled({ min: 1 }), 'f:1: scaling.max: is missing'],
    [
      documents({ ...POOL, replicas: undefined, scalling: { max: 3 } }),
      'f:1: scalling: unknown key; did you mean scaling?',
    ],
    [
      added('  userData: {template: "${muster.nme}"}'),
      `f:8: server.userData.template: has an unknown placeholder, \${muster.nme}; ${PLACEHOLDERS}`,
    ],
    [
      added('  userData: {template: "${muster.name x"}'),
      `f:8: server.userData.template: has no } after \${muster.name; ${PLACEHOLDERS}`,
    ],
    [documents(SERVER, SERVER), 'f:3: name: is already taken by server/web at f:1'],
    [documents({ ...SERVER, name: 'ci-3' }, POOL), 'f:1: name: is one that pool/ci gives its members; choose another'],
    [Buffer.from(added('# café'), 'latin1'), 'f:8: is not valid UTF-8; save the file in that encoding'],
  ];
  for (const [text, expected] of mistakes) {
    it(`says "${expected}"`, async () => assert.equal(await errorIn(text), expected));
  }

  it('refuses one MAC on two hosts, however it is spelt', async () => {
    const host = (name, bootMac) => ({ kind: 'Host', name, cloud: 'c', driver: 'ipmi', bootMac });
    const message = await errorIn(documents(host('a', '52:54:00:ab:cd:ef'), host('b', '52-54-00-AB-CD-EF')));
    assert.equal(message, 'f:3: bootMac: is already taken by host/a at f:1');
  });

  it('never repeats a value that may be a secret', async () => {
    const values = [': hunter2', ':hunter2', '=hunter2', ': *hunter2', ': !hunter2', ': "\\Uhunter2x"', ': [hunter2]'];
    const inline = values.map((value) => `{ipmi_password${value}}`);
    const blocks = ['|hunter2', '"a" hunter2', '@hunter2', ']hunter2'].map((value) => `\n  ipmi_password: ${value}`);
    for (const info of [...inline, ...blocks]) {
      const message = await errorIn(`kind: Host\nname: a\ncloud: c\ndriver: ipmi\ndriverInfo: ${info}\n`);
      assert.match(message, /^f:[56]: /);
      assert.doesNotMatch(message, /hunter2/);
    }
  });

  it('refuses a secret that would be stored with the spec', async () => {
    const keys = ['redfish_password', 'snmp_community', 'snmp_community_read', 'snmp_community_write', 'snmp_auth_key'];
    const [open, closed] = ['https://images.example/os', 'https://me:hunter2@images.example/os'];
    for (const fields of [
      ...keys.map((key) => ({ driverInfo: { [key]: 'hunter2' } })),
      { driverInfo: { deploy_kernel: closed } },
      { image: { url: closed, checksum: open } },
      { image: { url: open, checksum: closed } },
    ]) {
      const message = await errorIn(documents({ kind: 'Host', name: 'a', cloud: 'c', driver: 'ipmi', ...fields }));
      assert.match(message, /workflow history/);
      assert.doesNotMatch(message, /hunter2/);
    }
  });

  it('refuses what is too large, too deep or expands too far', async () => {
    const levels = Array.from({ length: 12 }, (_, level) => `l${level + 1}: &l${level + 1}`);
    const bomb = (wrap) =>
      ['l0: &l0 {a: b}', ...levels.map((key, n) => `${key} ${wrap(Array(9).fill(`*l${n}`))}`)].join('\n');
    assert.match(await errorIn('#'.repeat(5 * 2 ** 20)), /is over 4 MiB/);
    assert.match(await errorIn('['.repeat(1_000_000)), /nested more than 32/);
    assert.match(await errorIn('a: &a {b: *a}'), /alias that contains itself/);
    assert.match(await errorIn('&a {<<: *a}'), /alias that contains itself/);
    assert.match(await errorIn(bomb((aliases) => `[${aliases}]`)), /aliases expand to more than/);
    assert.match(await errorIn(bomb((aliases) => `{<<: [${aliases}]}`)), /aliases expand to more than/);
    assert.match(await errorIn(`a: &a ${'x'.repeat(2 ** 20)}\nb: [${Array(99).fill('*a')}]`), /aliases expand/);
  });

  it('goes through a map once to locate its unknown keys, however many', async () => {
    const { entries } = YamlFile.prototype;
    let passes = 0;
    YamlFile.prototype.entries = function (...args) {
      passes++;
      return entries.apply(this, args);
    };
    const keys = Array.from({ length: 500 }, (_, n) => `key${n}: 1`).join('\n');
    const message = await errorIn(added(keys)).finally(() => (YamlFile.prototype.entries = entries));
    assert.match(message, /^f:8: key0: unknown key/);
    assert.ok(passes < 10, `${passes} passes`);
  });

  it('checks the input of a workflow that was started by hand', () => {
    const issuesOf = (input) => checkSpec(input).issues.map(formatIssue).join();
    const circular = { ...SERVER, policy: {} };
    circular.policy = circular;
    assert.equal(issuesOf(undefined), 'the spec: is missing');
    assert.equal(issuesOf(circular), 'the spec: is nested more than 32 levels deep');
    assert.match(
      issuesOf({ ...SERVER, server: { ...SERVER.server, userData: { file: 'a' } } }),
      /give the text itself/,
    );
  });
});

describe('muster.schema.json', () => {
  it('is what `npm run schema` would write', () => {
    const checkedIn = JSON.parse(readFileSync(new URL('../../muster.schema.json', import.meta.url), 'utf8'));
    assert.deepEqual(checkedIn, JSON.parse(JSON.stringify(specJsonSchema())));
  });
});
