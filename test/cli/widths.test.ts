import assert from 'node:assert/strict';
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
});
