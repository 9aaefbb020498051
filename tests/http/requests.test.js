// Bad input: each refusal names its cause and changes nothing.

import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { sharedServer } from '../support/server.js';
import { note, refused, sees } from './helpers.js';
import { routes, routesFor, send } from './routes.js';

const shared = sharedServer();

/** Sends each `[request options, message pattern]`. All must be 400, and leave no change. */
async function assertInvalid(method, route, cases) {
  const api = shared.tenant();
  const id = await api.publish(note());
  const state = () => Promise.all([api.page('ann'), api.user('ann'), api.get('/v1/users')]);
  const before = await state();
  for (const [options, pattern] of cases) {
    const request = api.request(method, route.replace('ID', id), options);
    await refused(request, 400, new RegExp(pattern)).catch((error) => {
      throw new Error(`${JSON.stringify(options).slice(0, 200)}: ${error.message}`);
    });
  }
  assert.deepEqual(await state(), before);
}

const bodies = (cases) => cases.map(([body, pattern]) => [{ body }, pattern]);

/** A case for each bad value of each field, whose message must name the field. */
const eachField = (wrap, fields) =>
  Object.entries(fields).flatMap(([name, values]) =>
    values.map((value) => [wrap({ [name]: value }), name]),
  );

const BAD_TIMES = [
  '2021-06-25T11:01:38',
  '2021-06-25',
  '2021-02-29T00:00:00Z',
  '2021-13-01T00:00:00Z',
  '2021-06-25T24:00:00Z',
  '2021-06-25T11:01:38+25:00',
  '2021-06-25T11:01:38.Z',
  '2021-06-25T11:01:38Z ',
  '',
  1624618898,
];

describe('a body', () => {
  it('is read as JSON whatever its Content-Type, and when it comes in chunks', async () => {
    const api = shared.tenant();
    const types = ['text/plain', 'application/x-www-form-urlencoded', 'multipart/form-data'];
    const variants = [
      ...types.map((type) => ({ 'content-type': type })),
      { 'transfer-encoding': 'chunked' },
    ];
    const ids = [];
    for (const headers of variants) {
      ids.push((await api.call('POST', '/v1/notifications', { body: note(), headers })).id);
    }
    await sees(api, 'ann', ids);
  });

  it('must be one object of strict JSON in UTF-8', () => {
    const valid = JSON.stringify(note());
    const titled = (title) => valid.replace('"Hello"', title);
    const texts = ['', ' ', 'null', '[]', '"a"', valid.slice(0, -1), `${valid} x`, valid + valid];
    const titles = ["'a'", '"a",', '"a"/**/', '"a\nb"', '"\\x"', '"\\ud800"', '"\\udc00a"'];
    const numbers = ['01', 'NaN', '1.', '+1'].map((number) => `"a","data":{"n":${number}}`);
    const bytes = ['\xff', '\xc3', '\xc0\xaf', '\xed\xa0\x80', '\xf4\x90\x80\x80'].map((text) =>
      Buffer.from(titled(`"${text}"`), 'latin1'),
    );
    const all = [...texts, ...[...titles, ...numbers].map(titled), ...bytes, `${valid}\0`];
    return assertInvalid('POST', '/v1/notifications', bodies(all.map((body) => [body, '.'])));
  });

  it('may not give a field twice, which would leave its meaning open', () => {
    const twice = '{"title":"a","to":{"everyone":true,"except":["ann"],"except":[]}}';
    return assertInvalid('POST', '/v1/notifications', bodies([[twice, 'except']]));
  });

  it('is rejected by a route that takes none', async () => {
    const body = '{"tenant":"acme"}';
    for (const route of routes.filter((one) => !one.operation.requestBody)) {
      for (const headers of [
        { 'content-length': body.length },
        { 'transfer-encoding': 'chunked' },
      ]) {
        const request = send(shared.server.admin, route, { body, headers });
        await refused(request, 400, /takes no request body|unknown field "tenant"/);
      }
    }
  });

  it('may hold no unknown field, on any route', async () => {
    for (const route of routes.filter(({ body }) => body)) {
      const body = { ...route.body, typo: true };
      await refused(send(shared.tenant(), route, { body }), 400, /typo/);
    }
  });
});

describe('a bad field is named', () => {
  it('in a notification', () => {
    const cases = eachField(note, {
      title: [undefined, null, '', 7, ['a']],
      body: [7, {}],
      url: [true],
      data: ['a', [], 7],
      tags: ['a', [7], [null], [''], [['a']]],
      time: BAD_TIMES,
      expires_at: BAD_TIMES,
      key: [7, ''],
      id: [1],
      Title: ['a'],
    });
    const misspelt = [note({ to: { everyone: true, exept: ['bob'] } }), 'exept'];
    return assertInvalid('POST', '/v1/notifications', bodies([...cases, misspelt]));
  });

  it('in a batch, with its place', () => {
    const cases = [
      [{}, 'notifications'],
      [{ notifications: note() }, 'notifications'],
      [{ notifications: [note(), null] }, '^notifications\\[1\\]'],
      [{ notifications: [note(), note(), note({ title: '' })] }, '^notifications\\[2\\]\\.title'],
    ];
    return assertInvalid('POST', '/v1/notifications/batch', bodies(cases));
  });

  it('in an edit, which can change only the content', () => {
    const cases = eachField((fields) => ({ body: 'New', ...fields }), {
      title: [null, ''],
      data: [[]],
      to: [{ everyone: true }],
      tags: [['a']],
      time: ['2021-06-25T11:01:38Z'],
      expires_at: ['2021-06-25T11:01:38Z'],
      key: ['k'],
    });
    return assertInvalid('PATCH', '/v1/notifications/ID', bodies(cases));
  });

  it('in a user, their mutes and their token', async () => {
    const refusedFields = (method, route, fields) =>
      assertInvalid(method, route, bodies(eachField((body) => body, fields)));
    const badSets = ['a', [7], [''], [null]];
    await refusedFields('PUT', '/v1/users/ann', { labels: badSets, since: BAD_TIMES, muted: [[]] });
    await refusedFields('PATCH', '/v1/users/ann', { add_labels: badSets, remove_labels: badSets });
    await refusedFields('PUT', '/v1/users/ann/mutes', { muted: [...badSets, undefined] });
    await refusedFields('POST', '/v1/users/ann/tokens', { ttl_seconds: [0, -1, 1.5, '60', 1e18] });
  });

  it('in bulk users, with its place', () => {
    const second = (user) => ({ users: [{ id: 'ann', labels: ['a'] }, user] });
    const cases = [
      [{}, 'users'],
      [second({}), '^users\\[1\\]\\.id'],
      [second({ id: 'bob', labels: ['a', 7] }), '^users\\[1\\]\\.labels\\[1\\]'],
      [second({ id: 'bob', typo: 1 }), 'typo'],
    ];
    return assertInvalid('POST', '/v1/users', bodies(cases));
  });

  it('in a mark', () => {
    const set = { read: true };
    const cases = [
      ...eachField((fields) => ({ set, ...fields }), {
        ids: [1, ['1'], [1.5], [-1], [null]],
        range: [1, [], [1], [1, 2, 3], [1, '2'], [-1, 2]],
        all: [false, 'true', undefined],
      }),
      ...eachField((fields) => ({ set, all: true, ...fields }), {
        set: [undefined, {}, 'read', { read: null }, { read: 1 }, { starred: true }],
        ids: [[1]],
        range: [[1, 2]],
        through: ['1', -1, 1.5],
        tags: [[], 'a', ['']],
        hidden: [true],
        user: ['bob'],
      }),
      [{ set, ids: [1], range: [1, 2] }, 'range'],
      [{ set, ids: [1], through: 1 }, 'through'],
      [{ set: { deleted: true }, all: true }, 'through'],
      [{ set: { deleted: false }, ids: [1] }, 'deleted'],
      [{ set: { read: true, seen: false }, all: true }, 'seen'],
    ];
    return assertInvalid('POST', '/v1/users/ann/marks', bodies(cases));
  });
});

describe('a query', () => {
  const queries = (fields) => eachField((query) => ({ query }), fields);
  const BAD_NUMBERS = ['', '-1', '1.5', '1e2', 'ten', '5x', '18446744073709551617'];

  it('may hold no unknown parameter, on any route', async () => {
    for (const route of routesFor('admin', 'user')) {
      await refused(send(shared.server.admin, route, { query: { typo: 1 } }), 400, /typo/);
    }
  });

  it('may hold `tenant` only on a route that it restricts', async () => {
    const api = shared.tenant();
    for (const route of ['/v1/backup', '/metrics', '/healthz']) {
      await refused(api.request('GET', route), 400, /tenant/);
    }
    await refused(api.request('DELETE', '/v1/tenants/other'), 400, /tenant/);
  });

  it('of a static file is only a cache key', async () => {
    const client = shared.server.client();
    for (const route of ['/belfry.js', '/openapi.json']) {
      const expected = (await client.request('GET', route)).text;
      for (const query of ['ver=6', '1700000000', 'v=1&v=2']) {
        assert.equal((await client.request('GET', `${route}?${query}`)).text, expected);
      }
    }
  });

  it('for a page names its bad parameter', async () => {
    const api = shared.tenant();
    await api.publishAll([note(), note()]);
    const { next, cursor } = await api.page('ann', { limit: 1 });
    const cases = queries({
      status: ['', 'Unread', 'seen', ['read', 'unread']],
      archived: ['1', 'all'],
      order: ['DESC'],
      tag: [''],
      from: BAD_TIMES,
      until: BAD_TIMES,
      limit: [0, ...BAD_NUMBERS],
      page: [0, ...BAD_NUMBERS],
      after: ['', 'x', cursor],
    });
    const both = [{ query: { page: 1, after: next } }, 'after'];
    await assertInvalid('GET', '/v1/users/ann/inbox', [...cases, both]);
  });

  it('for changes names its bad parameter', () => {
    const cases = queries({ limit: [0, ...BAD_NUMBERS], wait: BAD_NUMBERS });
    return assertInvalid('GET', '/v1/users/ann/changes', cases);
  });

  it('names one tenant or none', async () => {
    for (const query of ['tenant=', 'tenant', 'tenant=a&tenant=b', 'tenant=a%00b', 'tenant=%ff']) {
      await refused(
        shared.server.admin.request('GET', `/v1/users/ann/counts?${query}`),
        400,
        /tenant/,
      );
    }
  });

  it('reads + as a space, as a browser writes it', async () => {
    const api = shared.tenant();
    const id = await api.publish(note({ tags: ['a b+c'], time: '2021-06-25T11:00:00Z' }));
    const query = new URLSearchParams({ tag: 'a b+c', from: '2021-06-25 13:00:00+02:00' });
    assert.equal((await api.get(`/v1/users/ann/inbox?${query}`)).items[0].id, id);
  });
});

describe('a conditional header', () => {
  const date = 'Thu, 01 Jan 2026 00:00:00 GMT';
  const conditions = Object.entries({
    'If-Match': '"a"',
    'if-none-match': '*',
    'If-Modified-Since': date,
    'If-Unmodified-Since': date,
    'If-Range': '"a"',
  });

  it('is rejected on every write, which changes nothing', async () => {
    const cases = conditions.map(([name, value]) => [{ headers: { [name]: value } }, name]);
    await assertInvalid('DELETE', '/v1/notifications/ID', cases);
    for (const route of routes.filter(({ method }) => method !== 'GET')) {
      await refused(send(shared.server.admin, route, cases[0][0]), 400, /If-Match/);
    }
  });

  it('is allowed on a read', async () => {
    const headers = { 'if-none-match': '"a"', 'if-modified-since': date };
    await shared.tenant().call('GET', '/v1/users/ann/inbox', { headers });
  });
});

describe('a path', () => {
  it('that is no route is 404', async () => {
    for (const route of ['/v1', '/v2/users/ann', '/v1/users/ann/typo', '/v1/users/ann/inbox/1/2']) {
      await refused(shared.server.admin.request('GET', route), 404);
    }
  });

  it('whose user or key is no name is 400', async () => {
    const { admin } = shared.server.nodes[0]; // A proxy would refuse some of these itself.
    for (const segment of ['a%00b', 'a%0Ab', '%ff', 'a%', 'a%2', 'a%zz']) {
      await refused(admin.request('PUT', `/v1/users/${segment}`, { body: {} }), 400);
      await refused(admin.request('DELETE', `/v1/notifications/by-key/${segment}`), 400);
    }
  });

  it('whose id is no number never reaches a notification', async () => {
    const api = shared.tenant();
    const id = await api.publish(note());
    for (const segment of ['0', `${id}x`, `${id}.0`, `-${id}`, `${2n ** 64n + BigInt(id)}`]) {
      const { status } = await api.request('DELETE', `/v1/notifications/${segment}`);
      assert.ok([400, 404].includes(status), `${segment} gave ${status}`);
    }
    await sees(api, 'ann', [id]);
  });
});
