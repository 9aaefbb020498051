// When a cursor goes on, and when it must say `resync`.

import assert from 'node:assert/strict';
import { cpSync } from 'node:fs';
import { describe, it } from 'node:test';

import { temporaryFolder } from '../support/process.js';
import { serverFor, sharedServer, startProcess } from '../support/server.js';
import { day, note, notes, refused, untilWatching } from './helpers.js';
import { openStream } from './streams.js';

const CHANGE_LOG = 50;

const shared = sharedServer({ flags: ['--change-log', `${CHANGE_LOG}`] });

const ask = (api, cursor, wait) =>
  api.request('GET', '/v1/users/ann/changes', { query: { cursor, wait } });
const addedIds = ({ changes }) => changes.map(({ item }) => item.id);
const forBob = (count) => notes(count, () => ({ to: { users: ['bob'] } }));

describe("a change to the user's profile", () => {
  const ANN = { labels: ['a', 'b'], since: day(0) };

  async function cursorThen(change) {
    const api = shared.tenant();
    await api.putUser('ann', ANN);
    await api.mute('ann', ['m', 'n']);
    const cursor = await api.cursor('ann');
    await change(api);
    return { api, cursor };
  }

  const real = {
    'a new label': (api) => api.patch('/v1/users/ann', { add_labels: ['c'] }),
    'a lost label': (api) => api.post('/v1/users', { users: [{ id: 'ann', labels: ['a'] }] }),
    'a label lost and regained': async (api) => {
      await api.putUser('ann', { labels: ['a'] });
      await api.putUser('ann', ANN);
    },
    'other mutes': (api) => api.mute('ann', ['m']),
    'another `since`': (api) => api.putUser('ann', { since: null }),
    'their erasure': (api) => api.delete('/v1/users/ann'),
    "their tenant's erasure": (api) => api.delete(`/v1/tenants/${api.tenant}`),
  };
  for (const [name, change] of Object.entries(real)) {
    it(`means resync after ${name}, and a reload cures it`, async () => {
      const { api, cursor } = await cursorThen(change);
      await refused(ask(api, cursor), 410);
      assert.equal((await ask(api, (await api.page('ann')).cursor)).status, 200);
    });
  }

  it('means resync after registration, even with no labels', async () => {
    const api = shared.tenant();
    const cursor = await api.cursor('ann');
    await api.putUser('ann', {});
    await refused(ask(api, cursor), 410);
  });

  it('means resync after an erasure that took only marks, or only the tenant', async () => {
    for (const route of ['/v1/users/ann', '/v1/tenants/']) {
      const api = shared.tenant();
      await api.publish(note());
      await api.mark('ann', { set: { read: true }, all: true });
      const cursor = await api.cursor('ann');
      await api.delete(route.endsWith('/') ? route + api.tenant : route);
      await refused(ask(api, cursor), 410);
      await api.publish(note());
      await refused(ask(api, cursor), 410);
    }
  });

  it('means nothing when nothing really changed', async () => {
    const { api, cursor } = await cursorThen(async (client) => {
      await client.putUser('ann', { ...ANN, labels: ['b', 'a', 'a'] });
      await client.patch('/v1/users/ann', { add_labels: ['a'], remove_labels: ['c'] });
      await client.post('/v1/users', { users: [{ id: 'ann' }, { id: 'bob', labels: ['c'] }] });
      await client.mute('ann', ['n', 'm']);
      await client.delete('/v1/users/bob');
    });
    assert.deepEqual((await api.changes('ann', { cursor })).changes, []);
  });
});

describe('a bounded change log', () => {
  it('reaches back N changes at any point of its lap', async () => {
    const api = shared.tenant();
    for (let round = 0; round < 8; round++) {
      await api.publishAll(forBob(13));
      const cursor = await api.cursor('ann');
      const ids = await api.publishAll(notes(CHANGE_LOG));
      assert.deepEqual(addedIds(await api.changes('ann', { cursor })), ids);
    }
  });

  it('says resync to a client away for over 2N, having kept nothing for it', async () => {
    const api = shared.tenant();
    const cursor = await api.cursor('ann');
    await api.publishAll(notes(2 * CHANGE_LOG + 1));
    await refused(ask(api, cursor), 410);
    assert.equal((await api.user('ann')).state_bytes, 0);
    assert.ok((await shared.server.admin.get('/v1/stats')).changes_kept <= 2 * CHANGE_LOG);
    assert.equal((await api.counts('ann')).total, 2 * CHANGE_LOG + 1);
  });

  it('keeps flags whose marks have left it', async () => {
    const api = shared.tenant();
    const ids = await api.publishAll(notes(3));
    await api.mark('ann', { set: { read: true }, ids: [ids[1]] });
    await api.publishAll(forBob(3 * CHANGE_LOG));
    await shared.server.restart();
    assert.deepEqual(await api.ids('ann', { status: 'read' }), [ids[1]]);
  });

  it('never resets a quiet user who keeps asking', async () => {
    const api = shared.tenant();
    let cursor = await api.cursor('ann');
    for (let round = 0; round < 10; round++) {
      await api.publishAll(forBob(CHANGE_LOG - 1));
      ({ cursor } = await api.changes('ann', { cursor }));
    }
    const id = await api.publish(note());
    assert.deepEqual(addedIds(await api.changes('ann', { cursor })), [id]);
  });

  it("never resets a held poll or an open stream for other people's traffic", async (t) => {
    const api = shared.tenant();
    const poll = ask(api, await api.cursor('ann'), 55);
    const stream = await openStream(t, api, 'ann');
    await stream.next();
    await untilWatching(shared.server, 2);

    await api.publishAll(forBob(10 * CHANGE_LOG));
    await api.publishAll(forBob(10 * CHANGE_LOG));
    const id = await api.publish(note());
    assert.deepEqual(addedIds((await poll).body), [id]);
    assert.deepEqual(addedIds((await stream.news()).data), [id]);
  });

  it("leaves no gap when a stream's own changes overrun it", async (t) => {
    const api = shared.tenant();
    const stream = await openStream(t, api, 'ann');
    await stream.next();
    const ids = await api.publishAll(notes(10 * CHANGE_LOG));
    const received = [];
    while (received.at(-1) !== ids.at(-1)) {
      const { event, data } = await stream.news();
      if (event === 'resync') {
        break;
      }
      received.push(...addedIds(data));
    }
    assert.deepEqual(received, ids.slice(0, received.length));
  });
});

describe('a cursor', () => {
  it('goes on after a restart and after a kill', async (t) => {
    const server = await serverFor(t);
    const ofEmptyStore = await server.admin.cursor('ann');
    const first = await server.admin.publish(note());
    const cursor = await server.admin.cursor('ann');
    await server.restart();
    const second = await server.admin.publish(note());
    await server.kill();
    await server.start();
    assert.deepEqual(addedIds(await server.admin.changes('ann', { cursor })), [second]);
    const all = await server.admin.changes('ann', { cursor: ofEmptyStore });
    assert.deepEqual(addedIds(all), [first, second]);
  });

  it('of another store means resync, even after the same writes', async (t) => {
    const [one, other] = await Promise.all([serverFor(t), serverFor(t)]);
    await refused(ask(other.admin, await one.admin.cursor('ann')), 410);
    const same = note({ time: day(0) });
    await Promise.all([one.admin.publish(same), other.admin.publish(same)]);
    await refused(ask(other.admin, await one.admin.cursor('ann')), 410);
  });

  it('of what a restored copy lost means resync, even once it has written as much', async (t) => {
    const original = await serverFor(t, {}, startProcess);
    await original.admin.publish(note());
    const kept = await original.admin.cursor('ann');
    await original.halt();
    const directory = temporaryFolder();
    cpSync(original.directory, directory, { recursive: true });
    await original.start();
    await original.admin.publish(note({ time: day(0) }));
    const lost = await original.admin.cursor('ann');

    const { admin } = await serverFor(t, { directory }, startProcess);
    await refused(ask(admin, lost), 410);
    const ids = [await admin.publish(note({ time: day(0) })), await admin.publish(note())];
    await refused(ask(admin, lost), 410);
    assert.deepEqual(addedIds(await admin.changes('ann', { cursor: kept })), ids);
  });

  it('that never was one is 400, a single changed character included', async () => {
    const api = shared.tenant();
    await api.publishAll(notes(2));
    const { cursor, next } = await api.page('ann', { limit: 1 });
    const altered = [...cursor].map(
      (letter, i) => cursor.slice(0, i) + (letter === 'A' ? 'B' : 'A') + cursor.slice(i + 1),
    );
    for (const text of ['', '0', 'é', cursor.slice(1), `${cursor}A`, next, ...altered]) {
      await refused(ask(api, text), 400, /cursor/);
    }
  });
});
