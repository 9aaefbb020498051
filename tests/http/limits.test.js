// Each limit, at it and just past it, with the server's memory capped.

import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { path, readAnswer } from '../support/client.js';
import { sharedServer } from '../support/server.js';
import { KIB, MIB, names, note, notes, refused, sees } from './helpers.js';

const shared = sharedServer({ memoryMiB: 1024 });

const post = (api, route, body) => api.request('POST', route, { body });
const publish = (api, fields) => post(api, '/v1/notifications', note(fields));
const putUser = (api, body) => api.request('PUT', '/v1/users/ann', { body });
const get = (api, route, query) => api.request('GET', route, { query });
const mark = (api, fields) => post(api, '/v1/users/ann/marks', { set: { read: true }, ...fields });

const nest = (depth, wrap, core) => (depth === 0 ? core : wrap(nest(depth - 1, wrap, core)));
const padded = (value, bytes) => JSON.stringify(value).padEnd(bytes);
const ones = (count) => Array.from({ length: count }, (_, index) => index + 1);

/** A name of exactly so many bytes, and about half as many characters. */
const nameOf = (bytes) => 'é'.repeat(bytes / 2) + 'x'.repeat(bytes % 2);

/** A pattern for a message that states the limit, with or without commas, or in KiB or MiB. */
function stating(limit) {
  const spellings = [limit, limit.toLocaleString('en'), `${limit / KIB} KiB`, `${limit / MIB} MiB`];
  return new RegExp(`\\b(${spellings.join('|')})\\b`);
}

/** `attempt(api, size)` must succeed at `limit`, and one past it be refused and change nothing. */
function limited(name, limit, attempt, status = 400) {
  it(`${name}: ${limit}`, async () => {
    const api = shared.tenant();
    const before = await api.cursor('ann');
    await refused(attempt(api, limit + 1), status, stating(limit));
    assert.equal(await api.cursor('ann'), before);
    const answer = await attempt(api, limit);
    assert.ok(answer.status < 300, answer.text.slice(0, 300));
  });
}

describe('the limit on bytes', () => {
  const EMPTY_BYTES = JSON.stringify(note({ to: undefined, body: '' })).length;
  const bodyOf = (bytes) => 'x'.repeat(bytes - EMPTY_BYTES);
  const to = { users: names(1000, 'a user whose name does not count: ') };

  limited(
    'of a notification without `to`',
    MIB,
    (api, n) => publish(api, { to, body: bodyOf(n) }),
    413,
  );
  limited(
    'of a body',
    32 * MIB,
    (api, n) => post(api, '/v1/notifications', padded(note(), n)),
    413,
  );
  for (const [method, route, body] of [
    ['POST', '/v1/users/ann/marks', { set: { read: true }, all: true }],
    ['PUT', '/v1/users/ann/mutes', { muted: [] }],
  ]) {
    const attempt = (api, n) => api.request(method, route, { body: padded(body, n) });
    limited(`of a body for ${route}`, 256 * KIB, attempt, 413);
  }

  it('of a body holds when it comes in chunks', async () => {
    const headers = { 'transfer-encoding': 'chunked' };
    const body = padded({ muted: [] }, 256 * KIB + 1);
    await refused(shared.tenant().request('PUT', '/v1/users/ann/mutes', { body, headers }), 413);
  });

  it('of a body is told before any of it is sent', async () => {
    const headers = { 'content-length': 2 ** 40 };
    const request = shared.server.nodes[0].admin.open('POST', '/v1/notifications', { headers });
    request.flushHeaders();
    await refused(readAnswer(request), 413, stating(32 * MIB));
    request.destroy();
  });

  it('of a notification holds for what edits add up to', async () => {
    const api = shared.tenant();
    const half = 'x'.repeat(600 * KIB);
    const id = await api.publish(note({ body: half }));
    const edit = api.request('PATCH', `/v1/notifications/${id}`, { body: { url: half } });
    await refused(edit, 413, stating(MIB));
    assert.equal((await api.edit(id, { url: half, body: null })).url, half);
  });

  it("of a page's answer is 64 MiB, and the message says to lower `limit`", async () => {
    const api = shared.tenant();
    const body = 'x'.repeat(MIB - KIB);
    for (let batch = 0; batch < 5; batch++) {
      await api.publishAll(notes(13, () => ({ body })));
    }
    await refused(get(api, '/v1/users/ann/inbox', { limit: 65 }), 400, /lower.*limit/i);
    assert.equal((await api.page('ann', { limit: 64 })).items.length, 64);
  });
});

describe('the limit on', () => {
  const batch = (api, notifications) => post(api, '/v1/notifications/batch', { notifications });
  const users = (n) => names(n, 'u').map((id) => ({ id }));
  const marks = (n) => Array(n).fill({ user: 'ann', set: { read: true }, ids: [1] });
  const mute = (api, muted) => api.request('PUT', '/v1/users/ann/mutes', { body: { muted } });
  const match = (api, rule) => publish(api, { to: { match: rule } });

  limited('a batch', 10_000, (api, n) => batch(api, notes(n)));
  limited('bulk users', 10_000, (api, n) => post(api, '/v1/users', { users: users(n) }));
  limited('bulk marks', 10_000, (api, n) => post(api, '/v1/marks', { marks: marks(n) }));
  limited('keys to resolve', 10_000, (api, n) =>
    post(api, '/v1/keys/resolve', { keys: names(n, 'k') }),
  );
  limited('ids in a mark', 10_000, (api, n) => mark(api, { ids: ones(n) }));
  limited('`except`', 1000, (api, n) =>
    publish(api, { to: { everyone: true, except: names(n, 'u') } }),
  );
  limited('labels', 10_000, (api, n) => putUser(api, { labels: names(n, 'l') }));
  limited('mutes', 10_000, (api, n) => mute(api, names(n, 't')));
  limited('tags', 16, (api, n) => publish(api, { tags: names(n, 't') }));
  limited('the depth of a rule', 16, (api, n) =>
    match(
      api,
      nest(n, (rule) => ({ all: [rule] }), 'a'),
    ),
  );
  limited('the nodes of a rule', 1000, (api, n) => match(api, { any: names(n - 1, 'l') }));
  limited('the depth of `data`', 32, (api, n) =>
    publish(api, { data: nest(n, (a) => ({ a }), 1) }),
  );
  limited('the items of a page', 1000, (api, limit) => get(api, '/v1/users/ann/inbox', { limit }));
  limited('changes', 1000, (api, limit) => get(api, '/v1/users/ann/changes', { limit }));
  limited('listed notifications', 1000, (api, limit) => get(api, '/v1/notifications', { limit }));
  limited('listed users', 1000, (api, limit) => get(api, '/v1/users', { limit }));
  limited('`wait`', 55, async (api, wait) => {
    const cursor = await api.cursor('ann');
    if (wait <= 55) {
      await api.publish(note());
    }
    return get(api, '/v1/users/ann/changes', { cursor, wait });
  });

  it('labels holds for what PATCH adds up to', async () => {
    const api = shared.tenant();
    await api.putUser('ann', { labels: names(10_000, 'l') });
    const patch = (body) => api.request('PATCH', '/v1/users/ann', { body });
    await refused(patch({ add_labels: ['more'] }), 400, stating(10_000));
    const swapped = await patch({ add_labels: ['more'], remove_labels: ['l0'] });
    assert.equal(swapped.body.labels.length, 10_000);
  });

  it('the tags of a tenant is 4096, and counts only those in use', async () => {
    const api = shared.tenant();
    const ids = await api.publishAll(notes(256, (i) => ({ tags: names(16, `${i}:`) })));
    await refused(batch(api, [note(), note({ tags: ['new'] })]), 400, stating(4096));
    await sees(api, 'ann', ids);
    assert.equal(Object.keys((await api.counts('ann')).tags).length, 4096);

    await shared.tenant().publish(note({ tags: ['new'] }));
    await api.publish(note({ tags: ['9:9'] }));
    await api.retract(ids[0]);
    await api.publish(note({ tags: names(16, 'new') }));
  });

  it('nesting stops a million brackets', async () => {
    const deep = `{"to":{"everyone":true},"title":"a","data":{"a":${'['.repeat(1e6)}`;
    await refused(post(shared.tenant(), '/v1/notifications', deep), 400, /deep|depth|nest/);
  });

  it('a body bounds the memory for its densest JSON', async () => {
    const dense = `{"notifications":[${'0,'.repeat(16 * MIB - 16)}0]}`;
    const { status } = await post(shared.tenant(), '/v1/notifications/batch', dense);
    assert.ok([400, 413].includes(status));
  });

  it('`users`: 1000000', async () => {
    const api = shared.tenant();
    const listed = names(1_000_000, '');
    await refused(publish(api, { to: { users: [...listed, 'ann'] } }), 400, stating(1_000_000));
    const id = await api.publish(JSON.stringify(note({ to: { users: listed } })));
    await sees(api, '999999', [id]);
    await sees(api, 'ann', []);
  });
});

describe('a name', () => {
  const uses = {
    tenant: (api, name) => publish(api.inTenant(name)),
    'user in a path': (api, name) => api.request('PUT', path`/v1/users/${name}`, { body: {} }),
    'user in bulk': (api, id) => post(api, '/v1/users', { users: [{ id }] }),
    'user in `users`': (api, name) => publish(api, { to: { users: [name] } }),
    'user in `except`': (api, name) => publish(api, { to: { everyone: true, except: [name] } }),
    label: (api, name) => putUser(api, { labels: [name] }),
    'label in a rule': (api, name) => publish(api, { to: { match: { not: name } } }),
    tag: (api, name) => publish(api, { tags: [name] }),
    'tag in a mute': (api, name) =>
      api.request('PUT', '/v1/users/ann/mutes', { body: { muted: [name] } }),
    'tag in a mark': (api, name) => mark(api, { all: true, tags: [name] }),
    'tag in a query': (api, tag) => get(api, '/v1/users/ann/inbox', { tag }),
    key: (api, key) => publish(api, { key }),
    'key in a path': (api, key) =>
      api.request('PUT', path`/v1/notifications/by-key/${key}`, { body: note() }),
  };

  for (const [name, use] of Object.entries(uses)) {
    limited(`of a ${name}, in bytes`, 255, (api, bytes) => use(api, nameOf(bytes)));
  }

  it('holds no control character', async () => {
    const api = shared.tenant();
    for (const use of Object.values(uses)) {
      for (const control of ['\x01', '\t', '\n', '\x7f', '\u0085']) {
        await refused(use(api, `a${control}b`), 400, /control/);
      }
    }
  });

  it('may be longest in tenant, user, key and token at once', async () => {
    const name = nameOf(255).replace('é', 'è');
    const api = shared.server.admin.inTenant(name);
    await api.putUser(name, { labels: [name] });
    const id = await api.publish(note({ to: { users: [name], match: name }, key: name }));
    assert.equal((await api.get(path`/v1/notifications/by-key/${name}`)).id, id);
    const { token } = await api.post(path`/v1/users/${name}/tokens`, {});
    await sees(shared.server.client(token).inTenant(name), name, [id]);
  });
});
