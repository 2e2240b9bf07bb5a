import assert from 'node:assert/strict';
import stringWidth from 'string-width';
import { renderList } from '../../cli/render/list.js';
import { fitToScreen } from '../../cli/render/screen.js';
import { table } from '../../cli/render/table.js';

describe('the width of text on a terminal', () => {
  it('lines up a table by the columns that characters take', () => {
    const names = ['東京都', 'cafe\u0301', '\u001b[31mred\u001b[39m'];
    assert.deepEqual(table(names.map((name) => [name, 'x'])), [
      `${names[0]}  x`,
      `${names[1]}    x`,
      `${names[2]}     x`,
    ]);
  });

  it('counts the rows that a line of wide characters wraps onto', () => {
    const wide = '東'.repeat(10);
    assert.deepEqual(fitToScreen([wide, wide], { rows: 5, columns: 10 }), [wide, 'and 1 more lines']);
  });

  it('fits a list to the terminal, and keeps every address', () => {
    const addresses = ['10.0.0.5', '2001:db8:1234:5678:f816:3eff:fe12:3456', '203.0.113.7'];
    const member = {
      ...{ ref: 'server/builders-12', kind: 'Server', pool: 'builders', cloud: 'lab', phase: 'Degraded' },
      ...{ reason: 'ServerStopped', outdated: true, createdAt: new Date(Date.now() - 3.5 * 86_400_000).toISOString() },
      ...{ image: `ubuntu-24.04-${'東'.repeat(20)}`, flavor: 'm1.large', zone: 'az-1', labels: { env: 'prod' } },
      addresses: addresses.map((address) => ({ address })),
    };
    const withIpv4 = { ...member, addresses: [member.addresses[0]] };
    for (const width of [80, 100, 120]) {
      const lines = renderList([member], width);
      assert.ok(Math.max(...lines.map((line) => stringWidth(line))) <= width, lines.join('\n'));
      for (const text of ['ServerStopped', 'outdated', '--wide', ...addresses]) assert.ok(lines.join().includes(text));
    }
    assert.match(renderList([withIpv4], 120)[1], / 3d +ubuntu-24\.04-東+… +m1\.large +az-1 +outdated, 10\.0\.0\.5$/);
    assert.match(renderList([member]).join('\n'), /^REF.*\n.*東{20} +m1\.large +az-1 +env=prod .*203\.0\.113\.7$/);
  });
});
