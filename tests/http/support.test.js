// The admin routes for support work and for moving data in.

import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { sharedServer } from '../support/server.js';
import { day, flagsOf, idsOf, names, note, notes, refused, sorted } from './helpers.js';

const shared = sharedServer();

const READ = { read: true };

/** The answers of a list, by following `next`. */
async function pagesOf(api, route, limit) {
  const pages = [await api.get(route, { limit })];
  while (pages.at(-1).next !== null) {
    pages.push(await api.get(route, { limit, after: pages.at(-1).next }));
  }
  return pages;
}

describe('lists', () => {
  it("give a tenant's notifications by rising id, 50 by default", async () => {
    const api = shared.tenant();
    await shared.tenant().publish(note());
    const ids = await api.publishAll(notes(53, (i) => ({ key: `k${i}`, time: day(-i) })));
    await shared.tenant().publish(note());
    await api.retract(ids.splice(1, 1)[0]);

    const pages = await pagesOf(api, '/v1/notifications');
    assert.deepEqual(
      pages.map((page) => [idsOf(page.notifications), page.total]),
      [
        [ids.slice(0, 50), 52],
        [ids.slice(50), 52],
      ],
    );
    assert.deepEqual(pages[0].notifications[0], await api.get(`/v1/notifications/${ids[0]}`));
    const none = await shared.tenant().get('/v1/notifications');
    assert.deepEqual(none, { notifications: [], total: 0, next: null });
  });

  it("give a tenant's registered users by id", async () => {
    const api = shared.tenant();
    await api.post('/v1/users', { users: ['cat', 'é', 'ann', 'Zoe', 'an'].map((id) => ({ id })) });
    await api.putUser('ann', { labels: ['red'], since: day(0) });
    await api.mute('ann', ['digest']);
    await api.mute('not registered', ['digest']);
    await api.delete('/v1/users/cat');
    await shared.tenant().putUser('bob', {});

    const pages = await pagesOf(api, '/v1/users', 2);
    assert.deepEqual(
      pages.map((page) => idsOf(page.users).join()),
      ['Zoe,an', 'ann,é'],
    );
    const ann = { id: 'ann', labels: ['red'], muted: ['digest'], since: day(0) };
    assert.deepEqual(pages[1].users[0], ann);
  });

  it('give the users who see a notification and have read it', async () => {
    const api = shared.tenant();
    const id = await api.publish(note({ to: { everyone: true, except: ['excepted'] } }));
    const readers = names(5, 'reader-');
    for (const user of [...readers, 'excepted', 'undid', 'deleted']) {
      await api.mark(user, { set: READ, all: true });
    }
    await api.mark('undid', { set: { read: false }, ids: [id] });
    await api.mark('deleted', { set: { deleted: true }, ids: [id] });
    await api.mark('saw', { set: { seen: true }, ids: [id] });

    const route = `/v1/notifications/${id}/readers`;
    assert.deepEqual(
      (await pagesOf(api, route, 2)).flatMap((page) => page.users),
      readers,
    );
    await refused(shared.tenant().request('GET', route), 404);
  });
});

describe('questions', () => {
  it('why a user does or does not see a notification', async () => {
    const api = shared.tenant();
    await api.putUser('ann', { labels: ['red'], since: day(1) });
    await api.mute('ann', ['digest']);
    const causes = {
      visible: {},
      gone: { expires_at: day(0) },
      excepted: { to: { everyone: true, except: ['ann'] } },
      not_listed: { to: { users: ['bob'] } },
      labels: { to: { match: 'blue' } },
      muted: { tags: ['digest'] },
      before_since: { time: day(0) },
      deleted: {},
    };
    const ids = await api.publishAll(Object.values(causes).map(note));
    await api.mark('ann', { set: { deleted: true }, ids: ids.slice(-1) });

    const cases = [
      ...Object.keys(causes).map((reason, index) => ['ann', ids[index], reason]),
      ['zoe', ids[4], 'not_registered'],
      ['ann', await shared.tenant().publish(note()), 'gone'],
    ];
    for (const [user, id, reason] of cases) {
      const { message, ...answer } = await api.get(`/v1/users/${user}/explain/${id}`);
      assert.deepEqual(answer, { visible: reason === 'visible', reason }, message);
    }
  });

  it('how many an audience would reach', async () => {
    const api = shared.tenant();
    const users = names(5, 'u').map((id, index) => ({ id, labels: index < 2 ? ['red'] : [] }));
    await api.post('/v1/users', { users });
    const cases = [
      [{ everyone: true }, 5],
      [{ everyone: true, except: ['u0', 'zoe'] }, 4],
      [{ match: { not: 'red' } }, 3],
      [{ users: ['u0', 'u0', 'zoe'] }, 2],
      [{ users: ['u0', 'u4', 'zoe'], match: 'red' }, 1],
      [{ users: [] }, 0],
    ];
    for (const [to, count] of cases) {
      assert.deepEqual(await api.post('/v1/audience/count', { to }), { count }, JSON.stringify(to));
    }
    await refused(api.request('POST', '/v1/audience/count', { body: { to: {} } }), 400, /\bto\b/);
  });

  it('which ids stand behind known keys', async () => {
    const api = shared.tenant();
    const [live, gone] = await api.publishAll([note({ key: 'live' }), note({ key: 'gone' })]);
    await api.retract(gone);
    await shared.tenant().publish(note({ key: 'foreign' }));
    const keys = ['gone', 'live', 'foreign', 'live'];
    assert.deepEqual(await api.post('/v1/keys/resolve', { keys }), {
      ids: [gone, live, null, live],
    });
  });
});

describe('marks in bulk', () => {
  it('apply in order, and report those that reached nothing', async () => {
    const api = shared.tenant();
    const ids = await api.publishAll(notes(3, () => ({ to: { users: ['ann', 'bob'] } })));
    const marks = [
      { user: 'ann', set: READ, all: true },
      { user: 'cat', set: READ, ids },
      { user: 'ann', set: { read: false }, ids: [ids[1]] },
      { user: 'bob', set: READ, range: [ids[2], ids[1]] },
      { user: 'bob', set: READ, all: true, tags: ['unused'] },
    ];
    assert.deepEqual(await api.post('/v1/marks', { marks }), { count: 5, unmatched: [1, 4] });
    assert.deepEqual(await api.ids('ann', { status: 'unread' }), [ids[1]]);
    assert.deepEqual(sorted(await api.ids('bob', { status: 'read' })), ids.slice(1));
  });

  it('are all or nothing', async () => {
    const api = shared.tenant();
    const id = await api.publish(note());
    const good = { user: 'ann', set: READ, all: true };
    for (const bad of [{ set: {} }, { user: undefined }, { hidden: true }]) {
      const body = { marks: [good, { ...good, ...bad }] };
      await refused(api.request('POST', '/v1/marks', { body }), 400, /^marks\[1\]/);
    }
    assert.equal(await flagsOf(api, 'ann', id), '');
  });

  it('reach with `hidden` what the user cannot see now', async () => {
    const api = shared.tenant();
    const [marked, passed] = await api.publishAll(notes(2, () => ({ to: { match: 'red' } })));
    const marks = [
      { user: 'ann', set: READ, ids: [marked], hidden: true },
      { user: 'ann', set: READ, ids: [passed] },
    ];
    assert.deepEqual((await api.post('/v1/marks', { marks })).unmatched, [1]);
    await api.putUser('ann', { labels: ['red'] });
    assert.equal(await flagsOf(api, 'ann', marked), 'read seen');
    assert.equal(await flagsOf(api, 'ann', passed), '');
  });
});
