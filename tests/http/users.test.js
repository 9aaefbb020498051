import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { sharedServer } from '../support/server.js';
import { day, flagsOf, note, notes, refused, sees, sorted } from './helpers.js';

const shared = sharedServer();

/** What a user's answer says of them, with the sets in order. */
const profile = ({ labels, muted, since }) => [sorted(labels), sorted(muted), since];

describe('a user', () => {
  it('exists under any id, with nothing stored', async () => {
    const blank = { id: 'zoe', labels: [], muted: [], registered: false, state_bytes: 0 };
    assert.deepEqual(await shared.tenant().user('zoe'), blank);
  });

  it('may have any characters in their id', async () => {
    const api = shared.tenant();
    const users = [
      'a/b',
      'a%2Fb',
      'a b',
      'a+b',
      'a@example.org',
      '?#&=',
      '"\\',
      'अनूप',
      '😀',
      'inbox',
    ];
    const ids = await api.publishAll(users.map((user) => note({ to: { users: [user] } })));
    for (const [index, user] of users.entries()) {
      assert.equal((await api.putUser(user, {})).id, user);
      await sees(api, user, [ids[index]]);
    }
    assert.equal((await api.get('/v1/users/a+b')).id, 'a+b');
  });

  it('is registered by PUT, PATCH and the bulk POST, and by nothing else', async () => {
    const api = shared.tenant();
    const forRegistered = await api.publish(note({ to: { match: { not: 'anything' } } }));
    const direct = await api.publish(note({ to: { users: ['zoe'] } }));
    await api.mute('zoe', ['digest']);
    await api.mark('zoe', { set: { read: true }, all: true });
    await api.post('/v1/users/zoe/tokens', {});
    await sees(api, 'zoe', [direct]);

    await api.putUser('ann', {});
    await api.patch('/v1/users/bob', {});
    await api.post('/v1/users', { users: [{ id: 'cat' }] });
    for (const user of ['ann', 'bob', 'cat']) {
      await sees(api, user, [forRegistered]);
      assert.equal((await api.user(user)).registered, true);
    }
  });

  it('keeps whatever a PUT does not give', async () => {
    const api = shared.tenant();
    const put = async (fields) => profile(await api.putUser('ann', fields));
    await api.mute('ann', ['digest']);
    assert.deepEqual(await put({ labels: ['b', 'a', 'b'] }), [['a', 'b'], ['digest'], undefined]);
    assert.deepEqual(await put({ since: day(1) }), [['a', 'b'], ['digest'], day(1)]);
    assert.deepEqual(await put({ labels: ['c'] }), [['c'], ['digest'], day(1)]);
    assert.deepEqual(await put({ labels: null }), [['c'], ['digest'], day(1)]);
    assert.deepEqual(await put({ since: null }), [['c'], ['digest'], undefined]);
    assert.deepEqual(await put({ labels: [] }), [[], ['digest'], undefined]);
  });

  it('gains and loses labels by PATCH', async () => {
    const api = shared.tenant();
    await api.putUser('ann', { labels: ['a', 'b'], since: day(1) });
    const change = { add_labels: ['b', 'c'], remove_labels: ['a', 'never held'] };
    assert.deepEqual(profile(await api.patch('/v1/users/ann', change)), [['b', 'c'], [], day(1)]);
  });

  it('is put in bulk as by one PUT after another', async () => {
    const api = shared.tenant();
    await api.putUser('ann', { labels: ['a'], since: day(1) });
    const users = [
      { id: 'ann', since: null },
      { id: 'bob', labels: ['old'], since: day(2) },
      { id: 'bob', labels: ['new'] },
    ];
    assert.deepEqual(await api.post('/v1/users', { users }), { count: 3 });
    assert.deepEqual(profile(await api.user('ann')), [['a'], [], undefined]);
    assert.deepEqual(profile(await api.user('bob')), [['new'], [], day(2)]);
  });

  it('sees nothing dated before their `since`, whenever it arrives', async () => {
    const api = shared.tenant();
    const times = ['2020-01-01T23:59:59.999Z', day(1), day(2)];
    const [early, exact, late] = await api.publishAll(times.map((time) => note({ time })));
    await api.putUser('ann', { since: day(1) });
    const direct = await api.publish(note({ to: { users: ['ann'] }, time: day(0) }));
    await sees(api, 'ann', [exact, late]);
    await refused(api.request('GET', `/v1/users/ann/inbox/${early}`), 404);

    await api.putUser('ann', { since: null });
    await sees(api, 'ann', [early, exact, late, direct]);
  });

  it('sees nothing that has a muted tag', async () => {
    const api = shared.tenant();
    const tagSets = [[], ['a'], ['a', 'b'], ['b']];
    const ids = await api.publishAll(tagSets.map((tags) => note({ tags })));
    assert.deepEqual(await api.get('/v1/users/ann/mutes'), { muted: [] });
    assert.deepEqual(await api.mute('ann', ['a', 'a']), { muted: ['a'] });
    assert.deepEqual(await api.get('/v1/users/ann/mutes'), { muted: ['a'] });
    await sees(api, 'ann', [ids[0], ids[3]]);
    await sees(api, 'bob', ids);
    assert.deepEqual(await api.ids('ann', { tag: ['a', 'b'] }), [ids[3]]);
    assert.deepEqual((await api.counts('ann')).tags, { b: { total: 1, unread: 1, unseen: 1 } });

    await api.mute('ann', ['not used yet']);
    await api.publish(note({ tags: ['not used yet'] }));
    await sees(api, 'ann', ids);
  });
});

describe('erasing a user', () => {
  it('forgets their registration, labels, `since`, mutes and marks', async () => {
    const api = shared.tenant();
    const [broadcast] = await api.publishAll([note(), note({ to: { match: { not: 'x' } } })]);
    await api.putUser('ann', { labels: ['a'], since: day(0) });
    await api.mute('ann', ['digest']);
    await api.mark('ann', { set: { read: true, deleted: true }, ids: [broadcast] });

    assert.equal((await api.request('DELETE', '/v1/users/ann')).status, 204);
    assert.deepEqual(await api.user('ann'), { ...(await api.user('zoe')), id: 'ann' });
    await sees(api, 'ann', [broadcast]);
    assert.equal(await flagsOf(api, 'ann', broadcast), '');
  });

  it('takes them off lists, retracts what was theirs alone, and keeps `except`', async () => {
    const api = shared.tenant();
    await api.post('/v1/users', { users: [{ id: 'ann', labels: ['a'] }, { id: 'bob' }] });
    const audiences = [
      { users: ['ann', 'bob'] },
      { everyone: true, freeze: true },
      { everyone: true, except: ['ann'] },
      { users: [] },
      { users: ['ann'] },
      { users: ['ann'], match: 'never held' },
      { match: 'a', freeze: true },
    ];
    const ids = await api.publishAll(audiences.map((to) => note({ to })));
    await api.delete('/v1/users/ann');
    await api.putUser('ann', { labels: ['a'] });

    await sees(api, 'ann', []);
    await sees(api, 'bob', ids.slice(0, 3));
    const answers = await Promise.all(
      ids.map((id) => api.request('GET', `/v1/notifications/${id}`)),
    );
    assert.deepEqual(
      answers.map(({ status, body }) => body.to ?? status),
      [{ users: ['bob'] }, ...audiences.slice(1, 4), 404, 404, 404],
    );
  });

  it('takes them out of a frozen `to`, even if it did not reach them', async () => {
    const api = shared.tenant();
    await api.putUser('bob', { labels: ['a'] });
    const to = { users: ['ann', 'bob'], match: 'a', freeze: true };
    const id = await api.publish(note({ to }));
    await api.delete('/v1/users/ann');
    assert.deepEqual((await api.get(`/v1/notifications/${id}`)).to, { ...to, users: ['bob'] });
    await sees(api, 'bob', [id]);
  });

  it('answers 204 for one who was never known', async () => {
    assert.equal((await shared.tenant().request('DELETE', '/v1/users/zoe')).status, 204);
  });
});

describe('a tenant', () => {
  it('shares no users, labels, tags, keys or `everyone` with another', async () => {
    const spaces = ['acme', 'Acme', 'default', 'a/b é', undefined].map((name) =>
      shared.server.admin.inTenant(name),
    );
    const audiences = [{ everyone: true }, { users: ['ann'] }, { match: 'red' }];
    const published = [];
    for (const [index, api] of spaces.entries()) {
      const fields = (i) => ({ to: audiences[i], key: `k${i}`, title: `${index}`, tags: ['t'] });
      published.push(await api.publishAll(notes(3, fields)));
    }
    const [acme, ...others] = spaces;
    await acme.putUser('ann', { labels: ['red'] });
    await sees(acme, 'ann', published[0]);
    await acme.mark('ann', { set: { deleted: true }, ids: published.flat() });
    await acme.mute('ann', ['t']);
    await acme.delete('/v1/users/ann');

    for (const [index, api] of others.entries()) {
      await sees(api, 'ann', published[index + 1].slice(0, 2));
      assert.equal((await api.get('/v1/notifications/by-key/k0')).id, published[index + 1][0]);
    }
  });

  it('is erased whole, known keys too, and can be used again', async () => {
    const [api, other] = [shared.tenant(), shared.tenant()];
    const kept = await other.publish(note({ key: 'live' }));
    const [live, gone] = await api.publishAll([note({ key: 'live' }), note({ key: 'gone' })]);
    await api.retract(gone);
    await api.putUser('ann', { labels: ['red'] });
    await api.mute('ann', ['digest']);
    await api.mark('ann', { set: { read: true }, all: true });

    const erased = await shared.server.admin.request('DELETE', `/v1/tenants/${api.tenant}`);
    assert.equal(erased.status, 204);
    await sees(api, 'ann', []);
    await refused(api.request('GET', `/v1/notifications/${live}`), 404);
    assert.deepEqual(await api.user('ann'), await other.user('ann'));

    const again = await api.publishAll(['live', 'gone'].map((key) => note({ key, title: 'New' })));
    assert.deepEqual(again, [gone + 1, gone + 2]);
    await shared.server.restart();
    await sees(api, 'ann', again);
    assert.equal((await api.counts('ann')).unread, 2);
    await sees(other, 'ann', [kept]);
  });

  it('can be erased without ever having been used', async () => {
    assert.equal((await shared.server.admin.request('DELETE', '/v1/tenants/unused')).status, 204);
  });
});
