import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { Client } from '../support/client.js';
import { openApi } from '../support/openapi.js';
import { runBelfry, serverFor, sharedServer, startProcess } from '../support/server.js';
import { note, refused } from './helpers.js';
import { routes, send } from './routes.js';

describe('--base-path', () => {
  const shared = sharedServer({ flags: ['--base-path', '/apps/belfry/'] }, startProcess);
  const createRootClient = () =>
    new Client(new URL(shared.server.url).origin, shared.server.adminKey);

  test('is part of the URL that the server prints', () => {
    assert.equal(new URL(shared.server.url).pathname, '/apps/belfry');
  });

  test('prefixes every route, and no route is served without it', async () => {
    for (const route of routes) {
      const { body } = await send(shared.server.admin, route);
      assert.doesNotMatch(body?.error?.message ?? '', /no such route/, route.path);
      await refused(send(createRootClient(), route), 404, /\/apps\/belfry\/openapi\.json/);
    }
  });

  test('matches whole segments, and dot segments are not resolved', async () => {
    const paths = [
      '/apps/belfry',
      '/apps/belfryhealthz',
      '/apps/belfry.js',
      '/apps%2Fbelfry/healthz',
      '/apps/belfry//healthz',
      '/apps/belfry/v1/../healthz',
      '/apps/belfry/../../healthz',
      '/x/../apps/belfry/healthz',
      '/v1/users/..%2F..%2Fapps%2Fbelfry%2Fv1%2Fusers%2Fann%2Finbox',
    ];
    for (const path of paths) {
      await refused(createRootClient().request('GET', path), 404, /no such route/);
    }
  });

  test('preserves a name that contains a slash', async () => {
    const api = shared.tenant();
    const id = await api.publish(note({ key: 'order/7' }));
    assert.equal((await api.get('/v1/notifications/by-key/order%2F7')).id, id);
  });

  test('is usable in BELFRY_URL', async () => {
    const { status, stderr } = await shared.server.run(['publish', 'Hello', '--everyone']);
    assert.equal(status, 0, stderr);
  });

  test('is included in the server URL of the OpenAPI document', () => {
    const resolved = new URL(openApi.servers[0].url, `${shared.server.url}/openapi.json`);
    assert.equal(resolved.href, `${shared.server.url}/`);
  });

  test('"/" is equivalent to no prefix', async (t) => {
    const server = await serverFor(t, { flags: ['--base-path', '/'] }, startProcess);
    assert.equal(server.url, new URL(server.url).origin);
    await server.admin.get('/healthz');
  });

  test('rejects a value that a client or a proxy could normalize', async () => {
    for (const value of [
      '',
      'belfry',
      '//',
      '/a//b',
      '/a/..',
      '/./a',
      '/a b',
      '/a%2F',
      '/a?b',
      '/a\n',
    ]) {
      const flags = ['--data', shared.server.directory, '--listen', '127.0.0.1:0'];
      const { status, stderr } = await runBelfry(['serve', ...flags, '--base-path', value]);
      assert.equal(status, 1, value);
      assert.match(stderr, /invalid --base-path/);
    }
  });
});
