import assert from 'node:assert/strict';
import fc from 'fast-check';
import type { Amounts } from '../../model/quota.js';
import type { Hold } from '../../protocol/ledger.js';
import {
  addHolds,
  emptyBook,
  grantedAmounts,
  releaseOrphaned,
  releaseHolds,
  serve,
  clearSpent,
} from '../../workflows/ledger/book.js';

const SEEDED = { seed: 20_261_225, numRuns: 400 };

const hold = (id: string, amounts: Amounts, owner = id): Hold => ({
  id,
  holder: id,
  owner,
  amounts,
  graceMs: 1000,
  granted: false,
});
const cores = (limit: number | null, used = 0) => ({ cores: { limit, used } });
const ids = (holds: Hold[]) => holds.map(({ id }) => id);

function bookOf(...holds: Hold[]) {
  const book = emptyBook();
  addHolds(book, holds);
  return book;
}

describe("the ledger's decisions", () => {
  it('never grant more than the cloud has, in any order of late and repeated calls, and leak nothing', () => {
    const types = ['ask', 'ask', 'schedule', 'release', 'release', 'delete', 'begin', 'finish'];
    const events = fc.array(fc.tuple(fc.constantFrom(...types), fc.nat(11)), { maxLength: 200, size: 'max' });
    const property = fc.property(fc.nat(10), events, (limit, happenings) => {
      const book = emptyBook();
      const size = (id: number) => 1 + (id % 4);
      const sum = (some: Set<number>) => [...some].reduce((total, id) => total + size(id), 0);
      // Granted and not yet counted by Nova; counted by Nova; released.
      const [promised, counted, released] = [new Set<number>(), new Set<number>(), new Set<number>()];
      let reading: { used: number; spent: Amounts } | undefined;
      let usage: ReturnType<typeof cores> | undefined;

      for (const [type, id] of happenings) {
        if (type === 'ask') addHolds(book, [hold(`${id}`, { cores: size(id) }, `pool-${id % 3}`)]);
        if (type === 'schedule' && promised.delete(id)) counted.add(id);
        if (type === 'delete') counted.delete(id);
        if (type === 'release') {
          promised.delete(id);
          released.add(id);
          releaseHolds(book, [`${id}`]);
        }
        if (type === 'begin') reading ??= { used: sum(counted), spent: book.spent };
        if (type === 'finish' && reading) {
          clearSpent(book, reading.spent);
          [usage, reading] = [cores(limit, reading.used), undefined];
        }
        for (const granted of usage ? serve(book, usage).granted : []) {
          assert.ok(!released.has(Number(granted.id)), 'granted after its release');
          promised.add(Number(granted.id));
        }
        assert.ok(sum(promised) + sum(counted) <= limit, 'over quota');
      }

      releaseHolds(book, ids(book.holds));
      clearSpent(book, book.spent);
      assert.deepEqual([book.holds, book.turns, book.spent.cores ?? 0], [[], [], 0]);
    });
    fc.assert(property, SEEDED);
  });

  it('serve owners in turn, whatever the order of arrival and however the room comes', () => {
    const arrivals = fc.shuffledSubarray([...'aaaaaabbbbbbcccccc'], { minLength: 18 });
    const property = fc.property(arrivals, fc.array(fc.nat(3), { maxLength: 6 }), (owners, raises) => {
      const book = bookOf(...owners.map((owner, index) => hold(`${index}`, { cores: 1 }, owner)));
      let limit = 0;
      for (const raise of raises) {
        serve(book, cores((limit += raise)));
        const shares = [...'abc'].map((owner) => book.holds.filter((one) => one.granted && one.owner === owner).length);
        assert.equal(grantedAmounts(book.holds).cores ?? 0, limit);
        assert.ok(Math.max(...shares) - Math.min(...shares) <= 1, `shares ${shares}`);
      }
    });
    fc.assert(property, SEEDED);
  });

  it('keep room for a large server, but not for one that could never fit, nor from those that need other things', () => {
    const small = hold('small', { cores: 1 });
    assert.deepEqual(ids(serve(bookOf(hold('large', { cores: 4 }), small), cores(4, 2)).granted), []);
    assert.deepEqual(ids(serve(bookOf(hold('huge', { cores: 8 }), small), cores(4, 2)).granted), ['small']);
    const usage = { ...cores(4), floatingIps: { limit: 1, used: 1 } };
    assert.deepEqual(ids(serve(bookOf(hold('public', { cores: 1, floatingIps: 1 }), small), usage).granted), ['small']);
  });

  it('take null for unlimited and zero for zero', () => {
    assert.equal(serve(bookOf(hold('a', { cores: 1e6 })), cores(null, 1e6)).granted.length, 1);
    assert.equal(serve(bookOf(hold('a', { cores: 1 })), cores(0)).granted.length, 0);
  });

  it('reap a hold only when it has gone unclaimed for the whole of its grace', () => {
    const book = bookOf(hold('lost', { cores: 1 }), hold('slow', { cores: 1 }));
    releaseOrphaned(book, ['lost', 'slow'], 0);
    releaseOrphaned(book, ['lost'], 999);
    assert.deepEqual(ids(book.holds), ['lost', 'slow']);
    releaseOrphaned(book, ['lost', 'slow'], 1000);
    assert.deepEqual(ids(book.holds), ['slow']);
  });
});
