// Neither client sends a name that a proxy could resolve to another route.

import assert from 'node:assert/strict';
import { after, before, it } from 'node:test';

import { AdminClient, UserClient } from '../../web/src/index.js';
import { note } from '../http/helpers.js';
import { startNginxWithDirectives } from '../support/nginx.js';
import { startProcess } from '../support/server.js';
import { until } from '../support/wait.js';

const TENANT_PATH = 'x/../../tenants/acme';
const INVALID_NAMES = [TENANT_PATH, '.', '..', './a', '../a', 'a/.', 'a/..', 'a\\..\\b', 'a/.\\b'];
const VALID_NAMES = ['order/7', '...', 'a..b', '.a/b.', 'a/..b', 'a\\b', '%2E%2E', 'a?b'];
const DOT_SEGMENT_ERROR = /must not contain a "\." or "\.\." segment/;

let server, nginx, url;

// This proxy decodes and normalizes each path, because `proxy_pass` has a path of its own.
before(async () => {
  server = await startProcess();
  nginx = await startNginxWithDirectives(
    (port) => `server {
      listen 127.0.0.1:${port};
      location /belfry/ { proxy_pass ${server.url}/; }
    }`,
  );
  url = `${nginx.url}/belfry`;
  await server.admin.inTenant('acme').publish(note());
});
after(() => Promise.all([nginx?.stop(), server?.stop()]));

/** Returns the number of API requests that the proxy has had, once it has logged them all. */
async function countApiRequests() {
  const markerPath = `/belfry/${crypto.randomUUID()}`;
  await fetch(nginx.url + markerPath);
  await until(() => nginx.readLogs().includes(markerPath), 'nginx to log the marker request');
  return nginx.readLogs().split('/belfry/v1/').length - 1;
}

async function assertNothingSent(action) {
  const requestCount = await countApiRequests();
  await action();
  assert.equal(await countApiRequests(), requestCount);
}

async function assertCommandRejected(args, options) {
  const { status, stderr } = await server.run([...args, '--url', url], options);
  assert.match(stderr, DOT_SEGMENT_ERROR, `belfry ${args.join(' ')} printed: ${stderr}`);
  assert.equal(status, 1);
}

it('erasing a user does not erase a tenant', async () => {
  await server.run(['user', 'erase', TENANT_PATH, '--url', url]);
  await new AdminClient({ url, adminKey: server.adminKey }).eraseUser(TENANT_PATH).catch(() => {});
  assert.equal((await server.admin.inTenant('acme').counts('ann')).total, 1);
});

it('every command rejects a dot segment in a path', () =>
  assertNothingSent(async () => {
    for (const name of INVALID_NAMES) {
      await assertCommandRejected(['user', 'erase', name]);
    }
    for (const args of [
      ['user', 'set-mutes', TENANT_PATH, 'noise'],
      ['inbox', TENANT_PATH],
      ['inbox', 'ann', '--explain', '../..'],
      ['mark', TENANT_PATH, 'read', '--all'],
      ['token', TENANT_PATH],
      ['watch', TENANT_PATH],
      ['publish', 'Hello', '--everyone', '--replace', '--key', TENANT_PATH],
    ]) {
      await assertCommandRejected(args);
    }
  }));

it('the JavaScript clients reject a dot segment in a user id, a tenant or a key', () =>
  assertNothingSent(async () => {
    const admin = new AdminClient({ url, adminKey: server.adminKey });
    for (const name of INVALID_NAMES) {
      const user = new UserClient({ url, token: await server.token(name) });
      for (const call of [
        () => admin.eraseUser(name),
        () => admin.eraseUser([name]),
        () => admin.eraseTenant(name),
        () => admin.retract({ key: name }),
        () => user.counts(),
      ]) {
        await assert.rejects(call, { code: 'invalid', status: 0, message: DOT_SEGMENT_ERROR });
      }
    }
  }));

it("the importer does not set one user's mutes on another", async () => {
  const input = JSON.stringify({ id: 'x/../ann', muted: ['noise'] });
  await assertCommandRejected(['import', 'users', '-'], { input });
  assert.deepEqual((await server.admin.get('/v1/users/ann/mutes')).muted, []);
});

it('other names are sent, and so is a dot segment in a query', async () => {
  const tenant = '../a';
  const admin = new AdminClient({ url: server.url, adminKey: server.adminKey, tenant });
  for (const name of VALID_NAMES) {
    const { stderr } = await server.run(['user', 'set', name, '--label', 'a', '--tenant', tenant]);
    assert.equal(stderr, '');
    assert.deepEqual((await admin.user(name)).labels, ['a']);
  }
});
