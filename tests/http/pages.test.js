import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { sharedServer } from '../support/server.js';
import { day, idsOf, note, notes, seededRandom } from './helpers.js';

const shared = sharedServer();

const newestFirst = (a, b) => Date.parse(b.time) - Date.parse(a.time) || b.id - a.id;

/** Publishes, and returns what was sent with its ids. */
async function publishRows(api, sent) {
  const ids = await api.publishAll(sent);
  return sent.map((row, index) => ({ ...row, id: ids[index] }));
}

/** Asserts that each numbered page, and the one past the end, is its slice of `ids`. */
async function assertPages(api, query, ids) {
  const pages = Math.ceil(ids.length / query.limit);
  for (let page = 1; page <= pages + 1; page++) {
    const answer = await api.page('ann', { ...query, page });
    assert.deepEqual(
      [idsOf(answer.items), answer.total, answer.pages, answer.next !== null],
      [ids.slice((page - 1) * query.limit, page * query.limit), ids.length, pages, page < pages],
      JSON.stringify({ ...query, page }),
    );
  }
}

/** Every query that takes one value from each list. */
function combinations(choices) {
  return Object.entries(choices).reduce(
    (queries, [name, values]) =>
      queries.flatMap((query) => values.map((value) => ({ ...query, [name]: value }))),
    [{}],
  );
}

function passes(row, { status = 'all', archived = false, tag, from, until }) {
  return (
    { all: true, unread: !row.read, read: row.read, unseen: !row.seen }[status] &&
    (archived === 'any' || archived === row.archived) &&
    (!tag || tag.some((name) => row.tags.includes(name))) &&
    (!from || from <= row.time) &&
    (!until || row.time < until)
  );
}

describe('a page', () => {
  it('of an empty list has no pages, and the `latest` of the whole store', async () => {
    const latest = await shared.tenant().publish(note());
    const { cursor, ...page } = await shared.tenant().page('ann');
    assert.deepEqual(page, { items: [], total: 0, pages: 0, next: null, latest });
    assert.ok(cursor);
  });

  it('holds by default the 50 newest, equal times by id', async () => {
    const api = shared.tenant();
    const ids = await api.publishAll(notes(51, () => ({ time: day(0) })));
    const page = await api.page('ann');
    assert.deepEqual([idsOf(page.items), page.total, page.pages], [ids.slice(1).reverse(), 51, 2]);
    assert.deepEqual(idsOf((await api.page('ann', { after: page.next })).items), [ids[0]]);
  });

  it('is empty however far past the end, or between crossed bounds', async () => {
    const api = shared.tenant();
    await api.publish(note({ time: day(1) }));
    const far = await api.page('ann', { page: Number.MAX_SAFE_INTEGER, limit: 1000 });
    assert.deepEqual([far.items, far.total, far.next], [[], 1, null]);
    const crossed = await api.page('ann', { from: day(2), until: day(0) });
    assert.deepEqual([crossed.items, crossed.total, crossed.pages], [[], 0, 0]);
    assert.equal((await api.page('ann', { tag: 'unused' })).total, 0);
  });

  it('obeys every combination of filters, by number and by `next`', async () => {
    const api = shared.tenant();
    const random = seededRandom(1);
    const audiences = [{ everyone: true }, { users: ['ann'] }, { match: 'red' }];
    await api.putUser('ann', { labels: ['red'] });
    const fields = () => ({
      to: audiences[random(3)],
      time: day(random(20)),
      tags: ['a', 'b', 'c'].filter(() => random(3) === 0),
    });
    const rows = (await publishRows(api, notes(90, fields))).sort(newestFirst);
    for (const flag of ['read', 'seen', 'archived']) {
      rows.forEach((row) => (row[flag] = random(3) === 0 || (flag === 'seen' && row.read)));
      await api.mark('ann', { set: { [flag]: true }, ids: idsOf(rows.filter((row) => row[flag])) });
    }

    const queries = combinations({
      status: [undefined, 'unread', 'read', 'unseen'],
      archived: [undefined, true, 'any'],
      tag: [undefined, ['a', 'b']],
      from: [undefined, day(5)],
      until: [undefined, day(15)],
      order: [undefined, 'asc'],
    });
    for (const query of [...queries, { status: 'all', archived: false, order: 'desc' }]) {
      const ids = idsOf(rows.filter((row) => passes(row, query)));
      const expected = query.order === 'asc' ? ids.reverse() : ids;
      await assertPages(api, { ...query, limit: 20 }, expected);
      assert.deepEqual(await api.ids('ann', { ...query, limit: 20 }), expected);
    }
  });

  for (const order of ['desc', 'asc']) {
    it(`by \`next\` (${order}) neither repeats nor skips while the list changes`, async () => {
      const api = shared.tenant();
      const random = seededRandom(2);
      const dated = () => ({ time: day(random(10)) });
      const stayed = new Set(await api.publishAll(notes(100, dated)));
      const met = [];
      let after;
      do {
        const page = await api.page('ann', { status: 'unread', order, limit: 7, after });
        met.push(...idsOf(page.items));
        after = page.next;

        // The item that `next` points at goes, with any other; older and newer ones arrive.
        stayed.delete(met.at(-1));
        await api.retract(met.at(-1));
        const other = [...stayed][random(stayed.size)];
        stayed.delete(other);
        await api.mark('ann', { set: { read: true }, ids: [other] });
        await api.publishAll(notes(2, dated));
      } while (after);
      assert.equal(new Set(met).size, met.length);
      assert.deepEqual(
        [...stayed].filter((id) => !met.includes(id)),
        [],
      );
    });
  }

  it('is exact over 50,000 random dates, a tenth retracted and 1,000 back-dated', async () => {
    const api = shared.tenant();
    const random = seededRandom(3);
    const trade = () => ({
      to: { users: ['ann'] },
      time: new Date(1e12 + random(1e6) * 60_000).toISOString(),
    });
    const rows = [];
    while (rows.length < 50_000) {
      rows.push(...(await publishRows(api, notes(10_000, trade))));
    }
    await api.page('ann', { page: 500 }); // What follows must update this sorted list.

    const retracted = idsOf(rows.filter((_, index) => index % 10 === 0));
    const retractRest = async () => {
      while (retracted.length) {
        await api.retract(retracted.pop());
      }
    };
    await Promise.all(Array.from({ length: 50 }, retractRest));
    const kept = rows.filter((_, index) => index % 10 !== 0);
    kept.push(...(await publishRows(api, notes(1000, trade))));
    await assertPages(api, { limit: 50 }, idsOf(kept.sort(newestFirst)));
  });
});
