import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { path } from '../support/client.js';
import { sharedServer } from '../support/server.js';
import { day, flagsOf, note, refused, sees } from './helpers.js';

const shared = sharedServer();

const byKey = (key) => path`/v1/notifications/by-key/${key}`;
const post = (api, body) => api.request('POST', '/v1/notifications', { body });

async function assertRetry(api, sent, expected) {
  const { status, body } = await post(api, sent);
  assert.deepEqual([status, body], [200, expected]);
}

describe('a retry', () => {
  const sent = note({ key: 'k', body: 'Text' });

  it('answers 200 with the first id, whatever was edited since', async () => {
    const api = shared.tenant();
    const id = await api.publish(sent);
    await assertRetry(api, sent, { id });
    await api.edit(id, { title: 'Edited' });
    await assertRetry(api, sent, { id });
    await refused(post(api, { ...sent, title: 'Edited' }), 409, /key/);
    await sees(api, 'ann', [id]);
  });

  it('is the same whatever the order, spacing, escapes and nulls of its JSON', async () => {
    const api = shared.tenant();
    const id = await api.publish({ ...sent, time: '2021-06-25T11:00:00Z' });
    const respelt = `{ "time": "2021-06-25 13:00:00.000+02:00", "url": null, "body": "\\u0054ext",
      "key": "k", "title": "Hello", "to": { "everyone": true } }`;
    await assertRetry(api, respelt, { id });
  });

  it('is the same whatever the order of its tags, and of the members of `to`', async () => {
    const api = shared.tenant();
    const id = await api.publish({ ...sent, tags: ['a', 'b'], to: { match: 'a', users: ['ann'] } });
    await assertRetry(
      api,
      { ...sent, tags: ['b', 'a'], to: { users: ['ann'], match: 'a' } },
      { id },
    );
  });

  it('is the same whatever the order of the members of `data`', async () => {
    const api = shared.tenant();
    const id = await api.publish({ ...sent, data: { a: 1, b: [{ c: 2, d: 3 }] } });
    await assertRetry(api, { ...sent, data: { b: [{ d: 3, c: 2 }], a: 1 } }, { id });
    await refused(post(api, { ...sent, data: { b: [{ d: 2, c: 3 }], a: 1 } }), 409);
  });

  it('is the same after its frozen or listed users have changed', async () => {
    const api = shared.tenant();
    await api.post('/v1/users', { users: [{ id: 'ann' }, { id: 'bob' }] });
    const audiences = [{ everyone: true, freeze: true }, { users: ['ann', 'bob'] }];
    const batch = audiences.map((to, index) => note({ to, key: `k${index}` }));
    const ids = await api.publishAll(batch);
    await api.putUser('cat', {});
    await api.delete('/v1/users/ann');
    assert.deepEqual(await api.publishAll(batch), ids);
    await sees(api, 'ann', []);
    await sees(api, 'cat', []);
  });

  it('conflicts when any field differs', async () => {
    const api = shared.tenant();
    const id = await api.publish(sent);
    const differences = [
      { to: { users: ['ann'] } },
      { to: { everyone: true, except: ['bob'] } },
      { to: { everyone: true, freeze: true } },
      { title: 'Other' },
      { body: null },
      { body: null, url: 'Text' },
      { data: {} },
      { tags: ['ci'] },
      { time: day(0) },
      { expires_at: '2999-01-01T00:00:00Z' },
    ];
    for (const difference of differences) {
      await refused(post(api, { ...sent, ...difference }), 409, /key/);
    }
    await sees(api, 'ann', [id]);
  });

  it('never revives what was retracted or had expired, even after a restart', async () => {
    const api = shared.tenant();
    const expired = note({ key: 'expired', expires_at: day(0) });
    const ids = await api.publishAll([sent, expired]);
    await api.retract(ids[0]);
    await shared.server.restart();
    await assertRetry(api, sent, { id: ids[0], gone: true });
    await assertRetry(api, expired, { id: ids[1], gone: true });
    await refused(post(api, { ...sent, title: 'Other' }), 409);
    await sees(api, 'ann', []);
  });

  it('is stored once when its copies race', async () => {
    const api = shared.tenant();
    const answers = await Promise.all(Array.from({ length: 20 }, () => post(api, sent)));
    assert.equal(answers.filter(({ status }) => status === 201).length, 1);
    await sees(api, 'ann', [...new Set(answers.map(({ body }) => body.id))]);
  });

  it('keeps its first id in a batch, where repeats share one', async () => {
    const api = shared.tenant();
    const id = await api.publish(sent);
    const fresh = note({ key: 'fresh' });
    assert.deepEqual(await api.publishAll([fresh, sent, fresh]), [id + 1, id, id + 1]);

    const body = { notifications: [sent] };
    const again = await api.request('POST', '/v1/notifications/batch', { body });
    assert.deepEqual([again.status, again.body], [201, { ids: [id] }]);
    await sees(api, 'ann', [id, id + 1]);
  });

  it('refuses the whole batch on a conflict, with the store or within the batch', async () => {
    const api = shared.tenant();
    const id = await api.publish(sent);
    for (const key of ['k', 'fresh']) {
      const body = { notifications: [note({ key: 'fresh' }), note({ key, title: 'Other' })] };
      const request = api.request('POST', '/v1/notifications/batch', { body });
      await refused(request, 409, /^notifications\[1\]/);
    }
    await sees(api, 'ann', [id]);
    assert.equal((await post(api, note({ key: 'fresh', title: 'Third' }))).status, 201);
  });
});

describe('a key as an address', () => {
  it('reads, edits and retracts, whatever characters it holds', async () => {
    const api = shared.tenant();
    for (const key of ['a/b c@d', 'K', 'k', '100%2F+?#', 'ключ/鍵', 'batch', 'readers', '7']) {
      const id = await api.publish(note({ key }));
      assert.deepEqual(await api.get(byKey(key)), await api.get(`/v1/notifications/${id}`));
      const edited = await api.patch(byKey(key), { title: 'New' });
      assert.deepEqual([edited.id, edited.key, edited.title], [id, key, 'New']);
      assert.equal((await api.request('DELETE', byKey(key))).status, 204);

      await refused(api.request('GET', byKey(key)), 404);
      await refused(api.request('PATCH', byKey(key), { body: { title: 'New' } }), 404);
      await refused(api.request('DELETE', byKey(key)), 404);
    }
    await sees(api, 'ann', []);
  });

  it('replaces its holder with a notification that is new and unread', async () => {
    const api = shared.tenant();
    const first = await api.request('PUT', byKey('likes'), { body: note({ title: '1 like' }) });
    assert.equal(first.status, 201);
    await api.mark('ann', { set: { read: true }, all: true });

    const second = await api.request('PUT', byKey('likes'), { body: note({ title: '1 like' }) });
    assert.deepEqual([second.status, second.body], [201, { id: first.body.id + 1 }]);
    await sees(api, 'ann', [second.body.id]);
    assert.equal(await flagsOf(api, 'ann', second.body.id), '');
    assert.equal((await api.get(byKey('likes'))).key, 'likes');
  });

  it("makes the replacement the key's first content", async () => {
    const api = shared.tenant();
    await api.retract(await api.publish(note({ key: 'k', title: 'Old' })));
    const { id } = await api.put(byKey('k'), note({ title: 'New' }));
    await assertRetry(api, note({ key: 'k', title: 'New' }), { id });
    await refused(post(api, note({ key: 'k', title: 'Old' })), 409);
  });

  it('replaces in one step: a reader never finds two, or none', async () => {
    const api = shared.tenant();
    await api.put(byKey('k'), note());
    const replaceAndCount = async () => {
      for (let round = 0; round < 10; round++) {
        const [, page] = await Promise.all([api.put(byKey('k'), note()), api.page('ann')]);
        assert.deepEqual([page.total, page.items.length], [1, 1]);
      }
    };
    await Promise.all([replaceAndCount(), replaceAndCount(), replaceAndCount()]);
  });

  it('refuses a replacement whose body names another key', async () => {
    const api = shared.tenant();
    await refused(api.request('PUT', byKey('a'), { body: note({ key: 'b' }) }), 400, /key/);
    await sees(api, 'ann', [(await api.put(byKey('a'), note({ key: 'a' }))).id]);
  });
});
