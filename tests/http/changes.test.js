import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { sharedServer } from '../support/server.js';
import { day, KIB, MIB, note, notes, refused, seededRandom, untilWatching } from './helpers.js';
import { InboxCopy } from './streams.js';

const shared = sharedServer();

const ask = (api, query) => api.request('GET', '/v1/users/ann/changes', { query });
const summary = ({ changes }) => changes.map(({ type, id, item }) => `${type} ${id ?? item.id}`);

describe('changes', () => {
  it('without a cursor are none, with the present position and counts', async () => {
    const api = shared.tenant();
    await api.publish(note());
    const { cursor, ...rest } = await api.changes('ann');
    assert.deepEqual(rest, { changes: [], more: false, counts: await api.counts('ann') });
    assert.deepEqual((await api.changes('ann', { cursor })).changes, []);
  });

  it('come oldest first, with each item as it is now, as often as they are asked for', async () => {
    const api = shared.tenant();
    const old = await api.publish(note());
    const { cursor } = await api.page('ann');
    const id = await api.publish(note({ time: day(0) }));
    await api.edit(id, { title: 'Edited' });
    await api.retract(old);
    await api.mark('ann', { set: { read: true }, ids: [id] });

    const [item] = await api.items('ann');
    const answer = await api.changes('ann', { cursor });
    assert.deepEqual(answer.changes, [
      { type: 'add', item },
      { type: 'update', item },
      { type: 'remove', id: old },
      { type: 'mark', set: { read: true, seen: true }, ids: [id] },
    ]);
    assert.deepEqual(answer.counts, await api.counts('ann'));
    assert.deepEqual(await api.changes('ann', { cursor }), answer);
  });

  it('give `all` as a range, and never reach past what had arrived', async () => {
    const api = shared.tenant();
    const [first, last] = await api.publishAll(notes(2, () => ({ tags: ['a'] })));
    const cursor = await api.cursor('ann');
    await api.mark('ann', { set: { seen: true }, all: true });
    await api.mark('ann', { set: { archived: true }, range: [last + 50, first], tags: ['a'] });
    await api.mark('ann', { set: { read: false }, ids: [last, last + 1] });

    const [all, ...rest] = (await api.changes('ann', { cursor })).changes;
    assert.ok(all.range[0] <= first);
    assert.deepEqual(all, { type: 'mark', set: { seen: true }, range: [all.range[0], last] });
    assert.deepEqual(rest, [
      { type: 'mark', set: { archived: true }, range: [first, last], tags: ['a'] },
      { type: 'mark', set: { read: false }, ids: [last] },
    ]);
  });

  it('leave out an add or update whose item is no longer visible', async () => {
    const api = shared.tenant();
    const cursor = await api.cursor('ann');
    const [retracted, deleted] = await api.publishAll(notes(2));
    await api.edit(retracted, { title: 'Secret' });
    await api.edit(deleted, { title: 'Secret' });
    await api.retract(retracted);
    await api.mark('ann', { set: { deleted: true }, ids: [deleted] });
    const { changes } = await api.changes('ann', { cursor });
    assert.deepEqual(
      changes.filter((change) => change.item),
      [],
    );
  });

  it("say nothing of what was never the user's", async () => {
    const api = shared.tenant();
    await api.putUser('ann', { labels: ['red'] });
    const cursor = await api.cursor('ann');
    const audiences = [
      { users: ['bob'] },
      { match: 'blue' },
      { match: 'red', except: ['ann'] },
      { everyone: true, except: ['ann'] },
      { users: ['ann'], match: 'blue' },
      { users: ['ann', 'bob'], except: ['ann'] },
    ];
    for (const id of await api.publishAll(audiences.map((to) => note({ to })))) {
      await api.edit(id, { title: 'Edited' });
      await api.mark('bob', { set: { read: true }, ids: [id] });
      await api.retract(id);
    }
    const other = shared.tenant();
    await other.retract(await other.publish(note()));
    await other.mark('ann', { set: { read: true }, all: true });

    const answer = await api.changes('ann', { cursor });
    assert.deepEqual([answer.changes, answer.more], [[], false]);
    assert.notEqual(answer.cursor, cursor);
  });

  it('show a replacement by key as a removal and an arrival', async () => {
    const api = shared.tenant();
    const old = await api.publish(note({ key: 'k' }));
    const cursor = await api.cursor('ann');
    const { id } = await api.put('/v1/notifications/by-key/k', note());
    assert.deepEqual(summary(await api.changes('ann', { cursor })), [`remove ${old}`, `add ${id}`]);
  });

  it('stop at `limit`, 100 by default, even inside a batch', async () => {
    const api = shared.tenant();
    const cursor = await api.cursor('ann');
    const added = (await api.publishAll(notes(103))).map((id) => `add ${id}`);
    const first = await api.changes('ann', { cursor });
    const second = await api.changes('ann', { cursor: first.cursor, limit: 2 });
    const third = await api.changes('ann', { cursor: second.cursor, limit: 2 });
    assert.deepEqual(
      [first, second, third].map((answer) => [summary(answer), answer.more]),
      [
        [added.slice(0, 100), true],
        [added.slice(100, 102), true],
        [added.slice(102), false],
      ],
    );
  });

  it('stop early once an answer passes 4 MiB', async () => {
    const api = shared.tenant();
    const cursor = await api.cursor('ann');
    await api.publishAll(notes(7, () => ({ body: 'x'.repeat(900 * KIB) })));
    const first = await ask(api, { cursor });
    assert.deepEqual([first.body.changes.length, first.body.more], [5, true]);
    assert.ok(first.bytes.length > 4 * MIB);
    const rest = await api.changes('ann', { cursor: first.body.cursor });
    assert.deepEqual([rest.changes.length, rest.more], [2, false]);
  });

  it('keep a copy equal to the inbox, though writes go on while it loads', async () => {
    const api = shared.tenant();
    const random = seededRandom(4);
    const audiences = [{ everyone: true }, { users: ['ann'] }, { users: ['bob'] }, { match: 'a' }];
    const fields = () => ({
      to: audiences[random(4)],
      time: day(random(9)),
      tags: [`${random(4)}`],
    });
    await api.putUser('ann', { labels: ['a'], since: day(1) });
    await api.mute('ann', ['3']);
    const ids = await api.publishAll(notes(80, fields));

    const anyId = () => ids[random(ids.length)];
    const anySet = () => ({ [['read', 'seen', 'archived'][random(3)]]: random(2) === 0 });
    const writes = [
      async () => ids.push(await api.publish(note(fields()))),
      () => api.edit(anyId(), { title: `Edit ${random(1000)}` }),
      () => api.retract(ids.splice(random(ids.length), 1)[0]),
      () => api.mark('ann', { set: anySet(), ids: [anyId(), anyId()] }),
      () => api.mark('ann', { set: anySet(), range: [anyId(), anyId()] }),
      () => api.mark('ann', { set: anySet(), all: true, tags: [`${random(4)}`] }),
      () => api.mark('ann', { set: { deleted: true }, ids: [anyId()] }),
    ];
    async function writeSome() {
      for (let count = 0; count < 8; count++) {
        await writes[random(writes.length)]();
      }
    }

    const copy = await InboxCopy.load(api, 'ann', writeSome);
    for (let round = 0; round < 15; round++) {
      await writeSome();
      await copy.catchUp(api, 'ann');
      await copy.assertEqualsInbox(api, 'ann');
    }
  });
});

describe('a held poll', () => {
  /** Resolves once the server holds the poll; `answer` is yet to come. */
  async function hold(api) {
    const cursor = await api.cursor('ann');
    await untilWatching(shared.server, 0);
    const answer = ask(api, { cursor, wait: 55 });
    await untilWatching(shared.server, 1);
    return { answer };
  }

  it('answers empty when its time is up', async () => {
    const api = shared.tenant();
    const cursor = await api.cursor('ann');
    const start = performance.now();
    assert.deepEqual((await api.changes('ann', { cursor, wait: 1 })).changes, []);
    assert.ok(performance.now() - start > 950);
  });

  it('is not held when there is something to say', async () => {
    const api = shared.tenant();
    const cursor = await api.cursor('ann');
    const id = await api.publish(note());
    assert.deepEqual(summary(await api.changes('ann', { cursor, wait: 55 })), [`add ${id}`]);
  });

  it("sleeps through other people's traffic, and wakes for its own", async () => {
    for (const to of [{ everyone: true }, { users: ['ann'] }, { match: { not: 'a new rule' } }]) {
      const api = shared.tenant();
      await api.putUser('ann', {});
      await api.mute('ann', ['muted']);
      const { answer } = await hold(api);
      await api.publish(note({ to: { users: ['bob'] } }));
      await api.publish(note({ to: { everyone: true, except: ['ann'] } }));
      await api.publish(note({ tags: ['muted'] }));
      await api.mark('bob', { set: { read: true }, all: true });
      const id = await api.publish(note({ to }));
      assert.deepEqual(summary((await answer).body), [`add ${id}`]);
    }
  });

  it('wakes for a mark on another device', async () => {
    const api = shared.tenant();
    const id = await api.publish(note());
    const { answer } = await hold(api);
    await api.mark('ann', { set: { read: true }, ids: [id] });
    const { changes, counts } = (await answer).body;
    assert.deepEqual([changes[0].ids, counts.unread], [[id], 0]);
  });

  it('wakes to say `resync`', async () => {
    const api = shared.tenant();
    const { answer } = await hold(api);
    await api.putUser('ann', { labels: ['new'] });
    await refused(answer, 410);
  });

  it('is freed when its client leaves', async () => {
    const api = shared.tenant();
    const query = { cursor: await api.cursor('ann'), wait: 55 };
    await untilWatching(shared.server, 0);
    const request = api.open('GET', '/v1/users/ann/changes', { query }).end();
    await untilWatching(shared.server, 1);
    request.on('error', () => {}).destroy();
    await untilWatching(shared.server, 0, 40_000);
  });
});
