import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { loadSpecs, parseSpecs } from '../../client/index.js';
import { failure, folderWith, POOL, SERVER, SERVER_YAML } from './samples.js';

describe('reading specs', () => {
  const utf16 = (text) => Buffer.from(text, 'utf16le');
  const savedAs = {
    'a byte order mark': `\uFEFF${SERVER_YAML}`,
    CRLF: SERVER_YAML.replaceAll('\n', '\r\n'),
    'CR alone': SERVER_YAML.replaceAll('\n', '\r'),
    'UTF-16LE': utf16(`\uFEFF${SERVER_YAML}`),
    'UTF-16BE': utf16(`\uFEFF${SERVER_YAML}`).swap16(),
    'UTF-16 without a mark': utf16(SERVER_YAML),
    'UTF-16BE without a mark': utf16(SERVER_YAML).swap16(),
    'empty documents': `---\n# nothing\n---\n${SERVER_YAML}---\n...\n`,
    'a YAML 1.1 directive': `%YAML 1.1\n---\n${SERVER_YAML}`,
    'JSON with tabs': JSON.stringify(SERVER, null, '\t'),
    'a JSON list': JSON.stringify([SERVER]),
  };
  for (const [form, content] of Object.entries(savedAs)) {
    it(`reads the same from a file with ${form}`, async () => assert.deepEqual(await parseSpecs(content), [SERVER]));
  }

  it('does not unpack a compressed spec or user data, which could be of any size', async () => {
    assert.match((await failure(parseSpecs(gzipSync(SERVER_YAML)), 'InvalidSpec')).message, /is not text/);
    const packed = gzipSync('#cloud-config');
    const file = join(await folderWith({ packed, huge: gzipSync(randomBytes(50_000)) }), 'web.yaml');
    const read = (userData) => parseSpecs(`${SERVER_YAML}  userData: ${userData}`, { file });
    assert.deepEqual((await read('{file: packed}'))[0].server.userData, { base64: packed.toString('base64') });
    const causes = {
      '{templateFile: packed}': /gzipped, and a template has to be text/,
      '{file: huge}': /over the 49149 bytes/,
      '{base64: a b}': /must be base64/,
    };
    for (const [userData, cause] of Object.entries(causes))
      assert.match((await failure(read(userData), 'InvalidSpec')).message, cause);
  });

  it('keeps the exact text where the key takes text', async () => {
    const [spec] = await parseSpecs(`
      kind: Server
      name: 007
      cloud: no
      server: {image: 1.10, flavor: [1e3, 0x20], networks: [true], metadata: {1.0: 12345678901234567890, on: 2024-01-02}}`);
    const metadata = { '1.0': '12345678901234567890', on: '2024-01-02' };
    const server = { image: '1.10', flavor: ['1e3', '0x20'], networks: ['true'], metadata };
    assert.deepEqual(spec, { kind: 'Server', name: '007', cloud: 'no', server });
  });

  it('reads numbers and booleans where the key takes them', async () => {
    const [pool, host] = await parseSpecs(`
      - {kind: Pool, name: a, cloud: c, replicas: "010", server: {image: i, flavor: 2, networks: [], configDrive: Off}}
      - {kind: Host, name: b, cloud: c, driver: ipmi, erase: yes, bootMac: 001122334455,
         driverInfo: {port: 623, version: 2.0, user: 007, verify: false, quoted: "1"}}`);
    assert.deepEqual([pool.replicas, pool.server.flavor, pool.server.configDrive], [10, '2', false]);
    assert.deepEqual([host.erase, host.bootMac.replaceAll(':', '')], [true, '001122334455']);
    assert.deepEqual(host.driverInfo, { port: 623, version: '2.0', user: '007', verify: false, quoted: '1' });
  });

  it('types an alias by where it is used, and lets own keys win over merged ones', async () => {
    const [first, second] = await parseSpecs(`
      - &base {kind: Pool, name: &n 7, cloud: c, replicas: *n, server: &s {image: i, flavor: f, networks: []}}
      - name: b
        <<: *base
        server: {<<: [{image: other}, *s], flavor: big}`);
    assert.deepEqual([first.name, first.replicas], ['7', 7]);
    assert.deepEqual(second, { ...first, name: 'b', server: { image: 'other', flavor: 'big', networks: [] } });
  });

  it('reads thousands of hosts that share anchors on two levels', async () => {
    const host = (n, base) => `{<<: *${base}, name: h${n}}`;
    const racks = Array.from({ length: 2 }, (_, rack) => [
      `- &rack${rack} ${host(rack * 1000, 'base')}`,
      ...Array.from({ length: 999 }, (_, n) => `- ${host(rack * 1000 + n + 1, `rack${rack}`)}`),
    ]);
    const base = '- &base {kind: Host, name: first, cloud: c, driver: ipmi}';
    const specs = await parseSpecs([base, ...racks.flat()].join('\n'));
    assert.deepEqual(specs.at(-1), { kind: 'Host', name: 'h1999', cloud: 'c', driver: 'ipmi' });
  });

  it('gives the line on which a merged key was written', async () => {
    const text = '- &a\n  kind: Host\n  name: a\n  cloud: c\n  driver: [x]\n- {<<: *a, name: b}';
    const { details } = await failure(parseSpecs(text), 'InvalidSpec');
    assert.deepEqual(
      details.problems.map(({ line }) => line),
      [5, 5],
    );
  });

  it('takes a map whose keys are all commented out as empty', async () => {
    assert.deepEqual(await parseSpecs(`${SERVER_YAML}policy:\n  # settle: 1m\n`), [{ ...SERVER, policy: {} }]);
  });

  it("reads a folder's spec files in order, and a file that is named twice once", async () => {
    const other = { '.hidden.yaml': '?', 'notes.txt': '?', 'muster.schema.json': '{}', 'deeper/c.yaml': '?' };
    const folder = await folderWith({ 'b.YML': SERVER_YAML, 'a.json': JSON.stringify(POOL), 'c.yaml': '', ...other });
    assert.deepEqual(await loadSpecs([folder, join(folder, 'a.json')]), [POOL, SERVER]);
  });

  it('inlines user data from beside the spec, without what Windows adds', async () => {
    const folder = await folderWith({
      'specs/web.yaml': `${SERVER_YAML}  userData: {file: ../init.txt}`,
      'init.txt': '\uFEFF#cloud-config\r\nhostname: é\r\n',
    });
    const [spec] = await loadSpecs(join(folder, 'specs/web.yaml'));
    assert.equal(spec.server.userData, '#cloud-config\nhostname: é\n');
  });

  it('inlines a template of user data in the same way, and checks its placeholders', async () => {
    const file = join(await folderWith({ good: '\uFEFFhost: ${muster.name}\r\n', bad: '${muster.host}' }), 'web.yaml');
    const read = (name) => parseSpecs(`${SERVER_YAML}  userData: {templateFile: ${name}}`, { file });
    assert.deepEqual((await read('good'))[0].server.userData, { template: 'host: ${muster.name}\n' });
    assert.match((await failure(read('bad'), 'InvalidSpec')).message, /:8: .*unknown placeholder, \$\{muster\.host\}/);
    assert.match((await failure(read('absent'), 'InvalidSpec')).message, /templateFile: cannot read/);
  });

  it('says why user data cannot be used', async () => {
    const files = { latin: Buffer.from([0x63, 0xe9]), big: 'x'.repeat(200_000), over: 'x'.repeat(50_000) };
    const file = join(await folderWith(files), 'web.yaml');
    const causes = { latin: /not UTF-8/, big: /over the 49149 bytes/, over: /at most 49149/, absent: /no such file/ };
    for (const [name, cause] of Object.entries(causes)) {
      const error = await failure(parseSpecs(`${SERVER_YAML}  userData: {file: ${name}}`, { file }), 'InvalidSpec');
      assert.match(error.message, /web\.yaml:8: server\.userData/);
      assert.match(error.message, cause);
    }
  });

  it('reports the problems of all files at once', async () => {
    const folder = await folderWith({ 'a.yaml': 'a: [', 'b.yaml': SERVER_YAML.replace('web', 'Web') });
    const { details } = await failure(loadSpecs(folder), 'InvalidSpec');
    assert.deepEqual(
      details.problems.map(({ file }) => file),
      [join(folder, 'a.yaml'), join(folder, 'b.yaml')],
    );
  });

  it('refuses a path with no specs', async () => {
    const folder = await folderWith({ 'sub/empty.yaml': '# soon\n' });
    const causes = { '.': /holds no \.yaml/, sub: /holds no spec/, absent: /no such file/ };
    for (const [path, cause] of Object.entries(causes)) {
      assert.match((await failure(loadSpecs(join(folder, path)), 'InvalidSpec')).message, cause);
    }
  });
});
