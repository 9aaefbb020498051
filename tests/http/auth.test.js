import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { jwtVerify, UnsecuredJWT } from 'jose';

import { path } from '../support/client.js';
import { ADMIN_KEY, serverFor, sharedServer, TOKEN_SECRET } from '../support/server.js';
import { signClaims } from '../support/token.js';
import { note, refused, sees } from './helpers.js';
import { routes, routesFor, send } from './routes.js';
import { openStream } from './streams.js';

const shared = sharedServer();

const nowSeconds = () => Math.floor(Date.now() / 1000);
const clientOf = async (user, options) =>
  shared.server.client(await shared.server.token(user, options));
const countsWith = (credential, options) =>
  shared.server.client(credential).request('GET', '/v1/users/ann/counts', options);

describe('who may call', () => {
  it('anyone: the health check, the API document and the browser client', async () => {
    for (const route of routesFor('anyone')) {
      assert.equal((await send(shared.server.client(), route)).status, 200, route.path);
    }
  });

  it('nobody else without a credential, or with a wrong one', async () => {
    const near = [ADMIN_KEY.slice(0, -1), `${ADMIN_KEY}x`, ADMIN_KEY.toUpperCase(), TOKEN_SECRET];
    for (const route of routesFor('admin', 'user')) {
      for (const credential of [undefined, ...near]) {
        await refused(send(shared.server.client(credential), route), 401);
      }
    }
    for (const authorization of [ADMIN_KEY, `Basic ${ADMIN_KEY}`, 'Bearer', 'Bearer ']) {
      await refused(countsWith(undefined, { headers: { authorization } }), 401);
    }
    const headers = { authorization: `bearer ${ADMIN_KEY}` };
    assert.equal((await countsWith(undefined, { headers })).status, 200);
  });

  it('a user: their own user routes, in the tenant of their token', async (t) => {
    const api = shared.tenant();
    const id = await api.publish(note());
    const ann = await clientOf('ann', { tenant: api.tenant });
    for (const client of [ann, ann.inTenant(api.tenant)]) {
      await sees(client, 'ann', [id]);
      await client.get(`/v1/users/ann/inbox/${id}`);
      await client.mute('ann', ['a']);
      await client.get('/v1/users/ann/mutes');
      await client.mark('ann', { set: { read: true }, all: true });
      assert.equal((await client.changes('ann')).counts.unread, 0);
      assert.equal((await (await openStream(t, client, 'ann')).next()).data.counts.total, 1);
    }
    assert.equal((await api.counts('ann')).unread, 0);
    await sees(await clientOf('ann'), 'ann', []);
  });

  it('no user: an admin route, even about themselves', async () => {
    for (const route of routesFor('admin')) {
      await refused(send(await clientOf('ann'), route), 403);
    }
  });

  it("no user: another user's routes, or their own in another tenant", async () => {
    const strangers = [
      ...(await Promise.all(['bob', 'Ann', 'an', 'anne'].map((user) => clientOf(user)))),
      (await clientOf('ann')).inTenant('acme'),
      (await clientOf('ann', { tenant: 'acme' })).inTenant('other'),
    ];
    for (const route of routesFor('user')) {
      for (const client of strangers) {
        await refused(send(client, route), 403);
      }
    }
  });

  it('a token in the query: only a user token, and only for events', async (t) => {
    const anyone = shared.server.client();
    const token = await shared.server.token('ann');
    await (await openStream(t, anyone, 'ann', { query: { token } })).next();

    const events = (user, credential) =>
      anyone.request('GET', `/v1/users/${user}/events`, { query: { token: credential } });
    await refused(events('bob', token), 403);
    const withHeader = shared.server.admin.request('GET', '/v1/users/ann/events', {
      query: { token },
    });
    await refused(withHeader, 400, /token parameter and the Authorization header/);
    await refused(events('ann', ADMIN_KEY), 401);
    for (const route of routesFor('user').filter((one) => !one.path.endsWith('/events'))) {
      assert.ok([400, 401].includes((await send(anyone, route, { query: { token } })).status));
    }
  });

  it('is what the API document says', () => {
    for (const { operation, who } of routes) {
      const schemes = operation.security?.flatMap(Object.keys) ?? ['adminKey'];
      const documented = schemes.includes('userToken') ? 'user' : 'admin';
      assert.equal(schemes.length ? documented : 'anyone', who, operation.operationId);
    }
  });
});

describe('a token', () => {
  const claims = { sub: 'ann', exp: nowSeconds() + 3600 };
  const sign = (changes, alg) => signClaims({ ...claims, ...changes }, TOKEN_SECRET, alg);
  const base64 = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
  const withPart = async (index, part) =>
    Object.assign((await sign()).split('.'), { [index]: part }).join('.');

  const bad = {
    'that has expired': () => sign({ exp: nowSeconds() - 1 }),
    'that is not valid yet': () => sign({ nbf: nowSeconds() + 600 }),
    'without `exp`': () => sign({ exp: undefined }),
    'with `exp` as text': () => sign({ exp: `${claims.exp}` }),
    'without `sub`': () => sign({ sub: undefined }),
    'with a number as `sub`': () => sign({ sub: 7 }),
    'with a NUL in `sub`': () => sign({ sub: 'ann\0x' }),
    'with a number as `tenant`': () => sign({ tenant: 7 }),
    'with an empty `tenant`': () => sign({ tenant: '' }),
    'signed with another secret': () => signClaims(claims, `${TOKEN_SECRET}x`),
    'signed with the admin key': () => signClaims(claims, ADMIN_KEY),
    'signed with HS512': () => sign({}, 'HS512'),
    'with alg none': () => new UnsecuredJWT(claims).encode(),
    'with alg none and a signature': () => withPart(0, base64({ alg: 'none' })),
    'with changed claims': () => withPart(1, base64({ ...claims, exp: claims.exp + 1 })),
    'with an empty signature': () => withPart(2, ''),
    'with a short signature': async () => (await sign()).slice(0, -4),
    'with a fourth part': async () => `${await sign()}.x`,
    'that is no JWT': () => 'a.b.c',
  };
  for (const [name, make] of Object.entries(bad)) {
    it(`${name} is 401`, async () => {
      await refused(countsWith(await make()), 401);
    });
  }

  async function assertAccepted(token) {
    const { status, text } = await countsWith(token);
    assert.equal(status, 200, text);
  }

  /** The second request finds the token in the cache, if its signature is valid. */
  async function assertRejected(token, pattern) {
    await refused(countsWith(token), 401, pattern);
    await refused(countsWith(token), 401, pattern);
  }

  it('must have no `aud`, or one that includes "belfry"', async () => {
    for (const aud of ['belfry', ['other', 'belfry'], null]) {
      await assertAccepted(await sign({ aud }));
    }
    for (const aud of ['password-reset', 'Belfry', '', [], ['other'], [['belfry']], 7, {}]) {
      await assertRejected(await sign({ aud }), /\baud\b/);
    }
  });

  it('may have the `aud` of --jwt-audience', async (t) => {
    const server = await serverFor(t, { flags: ['--jwt-audience', 'https://app.example'] });
    const requestCounts = async (aud) =>
      server.client(await sign({ aud })).request('GET', '/v1/users/ann/counts');
    for (const aud of [undefined, 'belfry', 'https://app.example', ['a', 'https://app.example']]) {
      assert.equal((await requestCounts(aud)).status, 200);
    }
    await refused(requestCounts('https://app.example/reset'), 401, /\baud\b/);
  });

  it('must have an `exp` within the next ten years', async () => {
    const daySeconds = 86_400;
    await assertAccepted(await sign({ exp: nowSeconds() + 3653 * daySeconds }));
    for (const exp of [
      nowSeconds() - 1,
      nowSeconds() + 3654 * daySeconds,
      Date.now() - 3.6e6,
      1e300,
    ]) {
      await assertRejected(await sign({ exp }), /\bexp\b/);
    }
  });

  it('from the server with the maximum ttl_seconds is accepted', async () => {
    const body = { ttl_seconds: 315_360_000 };
    await assertAccepted((await shared.server.admin.post('/v1/users/ann/tokens', body)).token);
  });

  it('may have an `nbf` up to 60 seconds ahead', async () => {
    await assertAccepted(await sign({ nbf: nowSeconds() + 60 }));
    await assertRejected(await sign({ nbf: nowSeconds() + 120 }), /\bnbf\b/);
  });

  it('with an unsupported `alg` gets a message that names it', async () => {
    await assertRejected(await sign({}, 'HS512'), /alg "HS512"/);
    await assertRejected(new UnsecuredJWT(claims).encode(), /alg "none"/);
    await assertRejected(await withPart(0, base64({ alg: 'RS256' })), /alg "RS256"/);
    await assertRejected(await withPart(0, base64({ alg: '<b>' })), /alg must be HS256$/);
    await assertRejected(await signClaims(claims, `${TOKEN_SECRET}x`), /signature/);
  });

  it('may carry other claims, a fraction in `exp` and a null tenant', async () => {
    const others = { iss: 'app', iat: 1, nbf: 1, roles: [{ sub: 'bob' }] };
    for (const changes of [others, { exp: claims.exp + 0.5 }, { tenant: null }]) {
      assert.equal((await countsWith(await sign(changes))).status, 200, JSON.stringify(changes));
    }
  });

  it('from the server passes an independent library, and works', async () => {
    const user = 'a"\\/é 😀';
    const cases = [
      [undefined, undefined, 3600],
      ['ac"me', {}, 3600],
      ['acme', { ttl_seconds: 600 }, 600],
    ];
    for (const [tenant, body, ttlSeconds] of cases) {
      const start = nowSeconds();
      const api = shared.server.admin.inTenant(tenant);
      const answer = await api.request('POST', path`/v1/users/${user}/tokens`, { body });
      assert.equal(answer.status, 201);

      const { token, expires_at: expiresAt } = answer.body;
      const { payload } = await jwtVerify(token, Buffer.from(TOKEN_SECRET));
      assert.deepEqual([payload.sub, payload.tenant], [user, tenant]);
      assert.ok(start + ttlSeconds <= payload.exp && payload.exp <= nowSeconds() + ttlSeconds);
      assert.equal(expiresAt, new Date(payload.exp * 1000).toISOString());
      await sees(shared.server.client(token), user, []);
    }
  });
});

describe('rotation', () => {
  it('accepts the old key and secret beside the new, until they are dropped', async (t) => {
    const server = await serverFor(t);
    const old = [server.adminKey, await server.token('ann')];
    // The secret is longer than a block of SHA-256, which HMAC treats apart.
    const env = { BELFRY_ADMIN_KEY: '16-bytes-exactly', BELFRY_TOKEN_SECRET: 'é'.repeat(50) };
    const kept = { BELFRY_ADMIN_KEY_OLD: ADMIN_KEY, BELFRY_TOKEN_SECRET_OLD: TOKEN_SECRET };
    await server.restart({ env: { ...env, ...kept } });

    const { token } = await server.admin.post('/v1/users/ann/tokens', {});
    await jwtVerify(token, Buffer.from(env.BELFRY_TOKEN_SECRET));
    for (const credential of [...old, token]) {
      await server.client(credential).counts('ann');
    }

    await server.restart({ env });
    await server.client(token).counts('ann');
    for (const credential of old) {
      await refused(server.client(credential).request('GET', '/v1/users/ann/counts'), 401);
    }
  });
});

describe('CORS', () => {
  const origin = 'https://app.example';
  const list = (header) => (header ?? '').toLowerCase().split(/\s*,\s*/);
  const allowsOrigin = ({ headers }) => {
    assert.equal(headers['access-control-allow-credentials'], undefined);
    return ['*', origin].includes(headers['access-control-allow-origin']);
  };
  const preflight = ({ method, path: route }) =>
    shared.server.client().request('OPTIONS', route, {
      headers: { origin, 'access-control-request-method': method },
    });

  it('lets a preflight for a user route through without a credential', async () => {
    for (const route of routesFor('user')) {
      const answer = await preflight(route);
      assert.ok(answer.status < 300 && allowsOrigin(answer), route.path);
      const methods = list(answer.headers['access-control-allow-methods']);
      assert.ok(methods.includes(route.method.toLowerCase()));
      for (const header of ['authorization', 'content-type', 'if-none-match', 'last-event-id']) {
        assert.ok(list(answer.headers['access-control-allow-headers']).includes(header), header);
      }
    }
  });

  it('is on every answer of a user route, errors too', async (t) => {
    const headers = { origin };
    const ann = await clientOf('ann', { tenant: 'cors' });
    for (const route of routesFor('user')) {
      for (const client of [ann, await clientOf('bob'), shared.server.client()]) {
        assert.ok(allowsOrigin(await send(client, route, { headers })), route.path);
      }
      assert.ok(allowsOrigin(await send(ann, route, { headers, query: { typo: 1 } })));
    }
    assert.ok(allowsOrigin((await openStream(t, ann, 'ann', { headers })).response));
  });

  it('shows a script the ETag of counts, and their 304', async () => {
    const { headers } = await countsWith(ADMIN_KEY, { headers: { origin } });
    assert.ok(list(headers['access-control-expose-headers']).includes('etag'));
    const same = await countsWith(ADMIN_KEY, {
      headers: { origin, 'if-none-match': headers.etag },
    });
    assert.ok(same.status === 304 && allowsOrigin(same));
  });

  it('lets any page load the browser client as a module', async () => {
    const options = { headers: { origin } };
    assert.ok(allowsOrigin(await shared.server.client().request('GET', '/belfry.js', options)));
  });

  it('is on no admin route', async () => {
    for (const route of routesFor('admin')) {
      assert.ok(!allowsOrigin(await preflight(route)), route.path);
      assert.ok(!allowsOrigin(await send(shared.tenant(), route, { headers: { origin } })));
    }
  });
});
