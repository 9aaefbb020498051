import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { serverFor, sharedServer } from '../support/server.js';
import { day, flagsOf, fromNow, note, notes, refused, sees, sorted } from './helpers.js';

const shared = sharedServer();

describe('publishing', () => {
  it('counts ids from 1 across tenants, and reuses none after a retraction or a kill', async (t) => {
    const server = await serverFor(t);
    assert.equal((await server.admin.page('ann')).latest, 0);
    const first = await server.admin.request('POST', '/v1/notifications', { body: note() });
    assert.deepEqual([first.status, first.body], [201, { id: 1 }]);
    assert.equal(await server.admin.inTenant('acme').publish(note()), 2);
    assert.equal(await server.admin.publish(note()), 3);
    await server.admin.retract(3);

    await server.kill();
    await server.start();
    await sees(server.admin, 'ann', [1]);
    assert.equal(await server.admin.publish(note()), 4);
  });

  it('gives an administrator every field, and a user all but `to` and `key`', async () => {
    const api = shared.tenant();
    const address = { to: { users: ['ann'] }, key: 'build-812' };
    const content = {
      title: 'Build "812" <b>passed</b> ✓',
      body: 'Line one\nline two\t\\ \u0000 \u2028 😀',
      url: 'https://example.org/builds/812?tab=log&x=%20',
      data: { nested: [1, null, { ok: true }], '': 'empty key' },
      tags: ['ci'],
      time: '2021-06-25T11:01:38.451Z',
      expires_at: '2999-01-01T00:00:00.000Z',
    };
    const id = await api.publish({ ...address, ...content });
    assert.deepEqual(await api.get(`/v1/notifications/${id}`), { id, ...address, ...content });

    const item = { id, ...content, read: false, seen: false, archived: false };
    assert.deepEqual(await api.get(`/v1/users/ann/inbox/${id}`), item);
    assert.deepEqual(await api.items('ann'), [item]);
  });

  it('takes null as absent, and leaves absent fields out but for `tags`', async () => {
    const api = shared.tenant();
    const optional = ['body', 'url', 'data', 'tags', 'time', 'expires_at', 'key'];
    const to = { everyone: true, users: null, match: null, except: null, freeze: null };
    const id = await api.publish(
      note({ to, ...Object.fromEntries(optional.map((f) => [f, null])) }),
    );
    const [{ time, ...item }] = await api.items('ann');
    const flags = { read: false, seen: false, archived: false };
    assert.deepEqual(item, { id, title: 'Hello', tags: [], ...flags });
    assert.match(time, /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/);
  });

  it('keeps empty text and objects, and nulls inside `data`', async () => {
    const api = shared.tenant();
    for (const fields of [{ body: '', url: '', data: {} }, { data: { a: null, b: { c: null } } }]) {
      const stored = await api.get(`/v1/notifications/${await api.publish(note(fields))}`);
      assert.deepEqual(stored, { ...stored, ...fields });
      assert.deepEqual(await api.edit(stored.id, {}), stored);
    }
  });

  it('returns the numbers in `data` unrounded', async () => {
    const api = shared.tenant();
    const data = '{"n":[19.90,9007199254740993,123456789012345678901234567890,-1e400,0.1e-400]}';
    const id = await api.publish(`{"to":{"everyone":true},"title":"Hello","data":${data}}`);
    for (const route of [`/v1/notifications/${id}`, '/v1/users/ann/inbox']) {
      const { text } = await api.request('GET', route);
      assert.ok(text.includes(data), text);
    }
  });

  it('takes `tags` as a set, compared byte for byte', async () => {
    const api = shared.tenant();
    await api.publish(note({ tags: ['b', 'B', 'b', '\u00e9', 'e\u0301'] }));
    const [item] = await api.items('ann');
    assert.deepEqual(sorted(item.tags), ['B', 'b', 'e\u0301', '\u00e9']);
    assert.equal((await api.counts('ann')).tags.b.total, 1);
  });

  it('gives concurrent publishers distinct ids, each visible once answered', async () => {
    const api = shared.tenant();
    const publishAndRead = async (sent) =>
      api.get(`/v1/users/ann/inbox/${await api.publish(sent)}`);
    const sent = notes(100, (i) => ({ title: `Number ${i}` }));
    const items = await Promise.all(sent.map(publishAndRead));
    items.forEach((item, i) => assert.equal(item.title, sent[i].title));
    assert.equal((await api.counts('ann')).total, 100);
  });

  it('publishes a batch in order, and an empty one', async () => {
    const api = shared.tenant();
    assert.deepEqual(await api.publishAll([]), []);
    const body = { notifications: notes(3, (i) => ({ title: `Number ${i}` })) };
    const answer = await api.request('POST', '/v1/notifications/batch', { body });
    assert.equal(answer.status, 201);
    const items = await api.items('ann', { order: 'asc' });
    assert.deepEqual(
      items.map(({ id, title }) => [id, title]),
      answer.body.ids.map((id, i) => [id, `Number ${i}`]),
    );
  });
});

describe('times', () => {
  const spellings = {
    '2021-06-25T11:01:38Z': '2021-06-25T11:01:38.000Z',
    '2021-06-25 11:01:38.4Z': '2021-06-25T11:01:38.400Z',
    '2021-06-25t11:01:38z': '2021-06-25T11:01:38.000Z',
    '2021-06-25T11:01:38.451999999Z': '2021-06-25T11:01:38.451Z',
    '2021-06-25T01:01:38+05:30': '2021-06-24T19:31:38.000Z',
    '2020-02-29T23:30:00-01:00': '2020-03-01T00:30:00.000Z',
    '1969-12-31T23:59:59.9999Z': '1969-12-31T23:59:59.999Z',
    '2016-12-31T23:59:60Z': '2017-01-01T00:00:00.000Z',
    '1066-10-14T09:00:00Z': '1066-10-14T09:00:00.000Z',
    '9999-12-31T23:59:59.999Z': '9999-12-31T23:59:59.999Z',
  };

  it('reads RFC 3339, writes UTC with milliseconds, and shows past and future at once', async () => {
    const api = shared.tenant();
    await api.publishAll(Object.keys(spellings).map((time) => note({ title: time, time })));
    const items = await api.items('ann', { order: 'asc' });
    assert.deepEqual(Object.fromEntries(items.map(({ title, time }) => [title, time])), spellings);
    assert.deepEqual(
      items.map(({ time }) => time),
      sorted(Object.values(spellings)),
    );
  });

  it('defaults to now, even after a future time', async () => {
    const api = shared.tenant();
    await api.publish(note({ time: '2999-01-01T00:00:00Z' }));
    const earliest = fromNow(0);
    const ids = [await api.publish(note()), ...(await api.publishAll(notes(3)))];
    const latest = fromNow(1);
    assert.deepEqual(await api.ids('ann', { order: 'asc', from: earliest, until: latest }), ids);
  });

  it('puts a back-dated notification at its date, new and unread', async () => {
    const api = shared.tenant();
    const [early, late] = await api.publishAll([note({ time: day(1) }), note({ time: day(3) })]);
    await api.mark('ann', { set: { read: true }, all: true });
    const between = await api.publish(note({ time: day(2) }));
    assert.deepEqual(await api.ids('ann'), [late, between, early]);
    assert.deepEqual(await api.ids('ann', { status: 'unread' }), [between]);
  });

  it('accepts a notification that has expired as already gone', async () => {
    const api = shared.tenant();
    const id = await api.publish(note({ expires_at: day(0) }));
    await sees(api, 'ann', []);
    await refused(api.request('GET', `/v1/notifications/${id}`), 404);
  });
});

describe('editing', () => {
  it('replaces each given field whole, removes on null, and keeps the rest', async () => {
    const api = shared.tenant();
    const kept = { to: { users: ['ann'] }, url: '/a', tags: ['ci'], time: day(1), key: 'k' };
    const id = await api.publish({ ...kept, title: 'Old', body: 'Old', data: { a: 1, b: 2 } });
    const expected = { id, ...kept, title: 'New', data: { b: 3 } };
    assert.deepEqual(await api.edit(id, { title: 'New', body: null, data: { b: 3 } }), expected);
    assert.deepEqual(await api.get(`/v1/notifications/${id}`), expected);

    const { url, data, body } = await api.edit(id, { url: null, data: null, body: 'Back' });
    assert.deepEqual([url, data, body], [undefined, undefined, 'Back']);
  });

  it('keeps flags and position', async () => {
    const api = shared.tenant();
    const [first, second] = await api.publishAll(notes(2));
    await api.mark('ann', { set: { read: true }, ids: [first] });
    await api.edit(first, { title: 'New' });
    const items = await api.items('ann');
    assert.deepEqual([items[0].id, items[1].id, items[1].title], [second, first, 'New']);
    assert.equal(await flagsOf(api, 'ann', first), 'read seen');
  });
});

describe('retracting', () => {
  it('removes a notification for everyone', async () => {
    const api = shared.tenant();
    const [gone, kept] = await api.publishAll(notes(2));
    await api.mark('ann', { set: { read: true }, ids: [gone] });
    assert.equal((await api.request('DELETE', `/v1/notifications/${gone}`)).status, 204);
    await sees(api, 'ann', [kept]);
    await sees(api, 'bob', [kept]);
    assert.equal((await api.counts('ann')).unread, 1);
  });

  it('answers 404 for what is gone, never was, or belongs to another tenant', async () => {
    const api = shared.tenant();
    const gone = await api.publish(note());
    await api.retract(gone);
    const other = shared.tenant();
    const foreign = await other.publish(note());
    for (const id of [gone, foreign, foreign + 1, 2 ** 40]) {
      const route = `/v1/notifications/${id}`;
      await refused(api.request('GET', route), 404);
      await refused(api.request('PATCH', route, { body: { title: 'New' } }), 404);
      await refused(api.request('DELETE', route), 404);
      await refused(api.request('GET', `/v1/users/ann/inbox/${id}`), 404);
    }
    assert.equal((await other.get(`/v1/notifications/${foreign}`)).title, 'Hello');
  });
});
