import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { serverFor, sharedServer } from '../support/server.js';
import { day, flagsOf, note, notes, refused, sees, sorted } from './helpers.js';

const shared = sharedServer();

const READ = { read: true };
const readIds = async (api, user = 'ann') => sorted(await api.ids(user, { status: 'read' }));
const stateBytes = async (api, user) => (await api.user(user)).state_bytes;

describe('flags', () => {
  it('are independent, except that reading also sees', async () => {
    const api = shared.tenant();
    const id = await api.publish(note());
    const steps = [
      [{ seen: true }, 'seen'],
      [{ seen: false }, ''],
      [{ archived: true }, 'archived'],
      [{ read: true }, 'read seen archived'],
      [{ read: false }, 'seen archived'],
      [{ read: true, archived: false }, 'read seen'],
      [{ seen: false }, 'read'],
      [{ read: false, seen: true }, 'seen'],
    ];
    for (const [set, expected] of steps) {
      const counts = await api.mark('ann', { set, ids: [id] });
      assert.equal(await flagsOf(api, 'ann', id), expected, JSON.stringify(set));
      assert.deepEqual(counts, await api.counts('ann'));
      assert.equal(await flagsOf(api, 'bob', id), '');
    }
  });

  it('hide a deleted item from that user alone, for good', async () => {
    const api = shared.tenant();
    const [deleted, kept] = await api.publishAll(notes(2));
    await api.mark('ann', { set: { deleted: true }, ids: [deleted] });
    await api.mark('ann', { set: { read: false, seen: false, archived: false }, all: true });
    await api.putUser('ann', { labels: ['new'] });
    await sees(api, 'ann', [kept]);
    assert.deepEqual(await api.ids('ann', { archived: 'any' }), [kept]);
    await refused(api.request('GET', `/v1/users/ann/inbox/${deleted}`), 404);
    await sees(api, 'bob', [deleted, kept]);
  });

  // Each way to hide the notification below from Ann, and to show it again.
  const hideable = note({ to: { match: 'red' }, tags: ['t'], time: day(0) });
  const veils = {
    label: (api, hide) => api.putUser('ann', { labels: hide ? [] : ['red'] }),
    mute: (api, hide) => api.mute('ann', hide ? ['t'] : []),
    since: (api, hide) => api.putUser('ann', { since: hide ? day(1) : null }),
  };

  for (const [name, veil] of Object.entries(veils)) {
    it(`are untouched while a ${name} hides their notification`, async () => {
      const api = shared.tenant();
      await api.putUser('ann', { labels: ['red'] });
      const [first, marked, last] = await api.publishAll([note(), hideable, note()]);
      await api.mark('ann', { set: READ, ids: [marked] });

      await veil(api, true);
      const [unmarked, newest] = await api.publishAll([hideable, note()]);
      await api.mark('ann', { set: { read: false, archived: true }, range: [first, newest] });
      await api.mark('ann', { set: { deleted: true }, ids: [marked, unmarked] });
      await veil(api, false);

      assert.equal(await flagsOf(api, 'ann', marked), 'read seen');
      assert.equal(await flagsOf(api, 'ann', unmarked), '');
      assert.deepEqual(await api.ids('ann', { archived: true }), [newest, last, first]);
    });
  }
});

describe('a mark', () => {
  it('takes ids, an inclusive range in either order, or all through an id', async () => {
    const api = shared.tenant();
    const ids = await api.publishAll(notes(6));
    const cases = [
      [{ ids: [ids[4], ids[1], ids[4]] }, [ids[1], ids[4]]],
      [{ ids: [] }, []],
      [{ range: [ids[1], ids[3]] }, ids.slice(1, 4)],
      [{ range: [ids[3], ids[1]] }, ids.slice(1, 4)],
      [{ range: [ids[2], ids[2]] }, [ids[2]]],
      [{ all: true, through: ids[3] }, ids.slice(0, 4)],
      [{ all: true, through: 0 }, []],
      [{ all: true, through: null, ids: null, tags: null }, ids],
    ];
    for (const [index, [target, expected]] of cases.entries()) {
      await api.mark(`user-${index}`, { set: READ, ...target });
      assert.deepEqual(await readIds(api, `user-${index}`), expected, JSON.stringify(target));
    }
  });

  it('is narrowed to any of its tags', async () => {
    const api = shared.tenant();
    const ids = await api.publishAll([['a'], ['b', 'c'], ['c'], []].map((tags) => note({ tags })));
    for (const [index, target] of [{ ids }, { range: [ids[0], ids[3]] }, { all: true }].entries()) {
      await api.mark(`user-${index}`, { set: READ, tags: ['a', 'b', 'unused'], ...target });
      assert.deepEqual(await readIds(api, `user-${index}`), ids.slice(0, 2));
    }
    await api.mark('ann', { set: READ, all: true, tags: ['unused'] });
    assert.deepEqual(await readIds(api), []);
  });

  it('takes a range by id, not by date', async () => {
    const api = shared.tenant();
    const ids = await api.publishAll([1, 9, 3, 2].map((n) => note({ time: day(n) })));
    await api.mark('ann', { set: READ, range: [ids[0], ids[2]] });
    assert.deepEqual(await readIds(api), ids.slice(0, 3));
  });

  it('never reaches what arrives later', async () => {
    const api = shared.tenant();
    const id = await api.publish(note());
    const far = Number.MAX_SAFE_INTEGER;
    for (const target of [
      { ids: [id + 1, far] },
      { range: [1, far] },
      { all: true, through: far },
    ]) {
      await api.mark('ann', { set: READ, ...target });
    }
    assert.equal(await api.publish(note()), id + 1);
    assert.deepEqual(await readIds(api), [id]);
  });

  it('deletes all only through the `latest` that the client showed', async () => {
    const api = shared.tenant();
    await api.publishAll(notes(3));
    const { latest } = await api.page('ann');
    const unseen = await api.publish(note());
    await api.mark('ann', { set: { deleted: true }, all: true, through: latest });
    await sees(api, 'ann', [unseen]);
  });
});

describe('stored read state', () => {
  for (const others of [0, 3]) {
    it(`merges into one run, with ${others} of other people's after each item`, async () => {
      const api = shared.tenant();
      const users = (i) => (i % (others + 1) === 0 ? ['ann', 'bob'] : ['cat']);
      await api.publishAll(notes(10 * (others + 1), (i) => ({ to: { users: users(i) } })));
      const ids = await api.ids('ann', { order: 'asc' });
      const read = (user, ...numbers) =>
        api.mark(user, { set: READ, ids: numbers.map((n) => ids[n - 1]) });

      assert.equal((await read('ann', 1, 2, 3, 5, 8, 9)).unread, 4);
      const threeRuns = await stateBytes(api, 'ann');
      for (const [done, number] of [4, 6, 7, 10].entries()) {
        assert.equal((await read('ann', number)).unread, 3 - done);
      }
      await api.mark('bob', { set: READ, range: [ids[0], ids[9]] });
      const oneRun = await stateBytes(api, 'bob');
      assert.equal(await stateBytes(api, 'ann'), oneRun);
      assert.ok(oneRun < threeRuns && threeRuns <= oneRun + 2 * 16, `${oneRun}, ${threeRuns}`);
    });
  }

  it('is one record after marking all, and takes ranges and exceptions on top', async (t) => {
    const server = await serverFor(t);
    const api = server.admin;
    await api.publishAll(notes(851));
    const steps = [
      [{ set: READ, all: true, through: 800 }, 51],
      [{ set: READ, range: [851, 801] }, 0],
      [{ set: { read: false }, ids: [400] }, 1],
    ];
    for (const [mark, unread] of steps) {
      assert.equal((await api.mark('ann', mark)).unread, unread);
      assert.ok((await stateBytes(api, 'ann')) < 128);
      assert.equal((await api.counts('bob')).unread, 851);
    }
    await server.kill();
    await server.start();
    assert.deepEqual(await api.ids('ann', { status: 'unread' }), [400]);
  });
});

describe('counts', () => {
  const tally = (total, unread, unseen) => ({ total, unread, unseen });

  it('leave out archived items, and tags that have no others', async () => {
    const api = shared.tenant();
    assert.deepEqual(await api.counts('ann'), { ...tally(0, 0, 0), tags: {} });
    const tagSets = [['a'], ['a', 'b"\\'], ['a'], ['a', 'c'], []];
    const ids = await api.publishAll(tagSets.map((tags) => note({ tags })));
    await api.mark('ann', { set: READ, ids: [ids[0]] });
    await api.mark('ann', { set: { seen: true }, ids: [ids[1]] });
    assert.deepEqual(await api.mark('ann', { set: { archived: true }, ids: [ids[3]] }), {
      ...tally(4, 3, 2),
      tags: { a: tally(3, 2, 1), 'b"\\': tally(1, 1, 0) },
    });
  });

  it('answer 304 to their ETag until they change', async () => {
    const api = shared.tenant();
    const ask = (etag) =>
      api.request('GET', '/v1/users/ann/counts', { headers: { 'if-none-match': etag } });
    const id = await api.publish(note());
    const { etag } = (await ask('"other"')).headers;
    assert.match(etag, /^(W\/)?"[^"]+"$/);

    await api.publish(note({ to: { users: ['bob'] } }));
    // A proxy that compresses answers weakens their tags.
    for (const spelling of [etag, `"other", ${etag}`, `W/${etag.replace('W/', '')}`]) {
      const same = await ask(spelling);
      assert.deepEqual([same.status, same.headers.etag], [304, etag], spelling);
    }
    await api.mark('ann', { set: READ, ids: [id] });
    const changed = await ask(etag);
    assert.deepEqual([changed.status, changed.body.unread], [200, 0]);
    assert.notEqual(changed.headers.etag, etag);
  });
});
