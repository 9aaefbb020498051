// The routes that run a server: its API document, metrics, figures and backup.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'node:test';

import { Validator } from '@seriousme/openapi-schema-validator';

import { checkAnswer, openApi, operations } from '../support/openapi.js';
import { temporaryFolder } from '../support/process.js';
import { ROOT, serverFor, sharedServer, startProcess } from '../support/server.js';
import { note, notes, refused, sees, sorted } from './helpers.js';
import { routes, send } from './routes.js';
import { openStream } from './streams.js';

const shared = sharedServer();

describe('the API document', () => {
  it('is served, and is valid OpenAPI 3.1 for this version', async () => {
    const served = await shared.server.client().get('/openapi.json');
    assert.deepEqual(served, openApi);
    const validator = new Validator();
    assert.deepEqual(await validator.validate(served), { valid: true });
    assert.equal(validator.version, '3.1');
    assert.equal(served.info.version, (await shared.server.admin.get('/v1/stats')).version);
  });

  it("lists exactly the routes of the server's table", () => {
    const table = readFileSync(join(ROOT, 'src/http/api/routes.c'), 'utf8');
    const served = [...table.matchAll(/{"([A-Z]+)",\s*"([^"]*)"/g)];
    assert.deepEqual(
      sorted(served.map(([, method, template]) => `${method} ${template}`)),
      sorted(operations.map(({ method, template }) => `${method} ${template}`)),
    );
  });

  it('leaves out no method: any other is 405, with the allowed ones', async () => {
    for (const { path } of routes) {
      const allowed = routes.filter((route) => route.path === path).map(({ method }) => method);
      for (const method of ['GET', 'POST', 'PUT', 'PATCH', 'DELETE']) {
        if (!allowed.includes(method)) {
          const { headers } = await refused(shared.server.admin.request(method, path), 405);
          const named = headers.allow.split(', ').filter((one) => !/HEAD|OPTIONS/.test(one));
          assert.deepEqual(sorted(named), sorted(allowed), path);
        }
      }
    }
  });

  it('has examples that the server accepts', async () => {
    for (const route of routes.filter(({ body }) => body)) {
      const api = shared.tenant();
      const id = await api.publish(note({ key: 'k' }));
      const { status } = await send(api, { ...route, path: route.path.replace(/\/1$/, `/${id}`) });
      assert.ok(status < 300, `${route.method} ${route.path} gave ${status}`);
    }
  });

  it('is held against answers: a missing field, an unknown one or another status fails', () => {
    const headers = { 'content-type': 'application/json' };
    const check = (status, body) => () =>
      checkAnswer('POST', '/v1/users', { status, headers, body });
    check(200, { count: 1 })();
    assert.throws(check(200, {}), /required/);
    assert.throws(check(200, { count: 1, extra: 1 }), /additional/);
    assert.throws(check(201, { count: 1 }), /not in openapi/);
  });
});

describe('a server at work', () => {
  it('has metrics that pass promtool, follow the work, and name no user', async (t) => {
    const { admin } = await serverFor(t, {}, startProcess);
    await admin.inTenant('secret-tenant').publishAll(notes(3));
    await admin.page('secret-user');
    await admin.request('GET', '/secret-path');
    await (await openStream(t, admin, 'ann')).next();

    const { text } = await admin.request('GET', '/metrics');
    const check = spawnSync('promtool', ['check', 'metrics'], { input: text, encoding: 'utf8' });
    assert.equal(check.status, 0, check.error ?? check.stdout + check.stderr);
    for (const subject of ['request', 'duration', 'commit', 'stream', 'cache', 'bytes', 'resync']) {
      assert.match(text, new RegExp(`^belfry_\\w*${subject}`, 'm'));
    }
    assert.match(text, /^belfry_notifications 3$/m);
    assert.match(text, /^belfry_\w*streams\w* 1$/m);
    assert.doesNotMatch(text, /secret/);
  });

  it('has figures for the whole store', async (t) => {
    const { admin } = await serverFor(t, {}, startProcess);
    const [id] = await admin.publishAll(notes(3));
    await admin.inTenant('acme').publish(note());
    await admin.retract(id);
    const stats = await admin.get('/v1/stats');
    assert.deepEqual([stats.notifications, stats.latest_id, stats.tenants], [3, 4, 2]);
    assert.ok(stats.changes >= 5 && stats.commits >= 3 && stats.file_bytes > 0);
  });

  it('hands out a backup that a new server opens, and that knows what it lost', async (t) => {
    const { admin } = await serverFor(t, {}, startProcess);
    const ids = await admin.publishAll(notes(100));
    await admin.mark('ann', { set: { deleted: true }, ids: [ids.pop()] });
    const directory = temporaryFolder();
    const { bytes, headers } = await admin.request('GET', '/v1/backup');
    assert.equal(headers['transfer-encoding'], 'chunked'); // Or a cut would look like the end.
    writeFileSync(join(directory, 'data.mdb'), bytes);
    await admin.publish(note());
    const query = { cursor: await admin.cursor('ann') };

    const restored = (await serverFor(t, { directory }, startProcess)).admin;
    await sees(restored, 'ann', ids);
    await restored.publishAll(notes(5));
    await refused(restored.request('GET', '/v1/users/ann/changes', { query }), 410);
  });

  it("keeps a user's answers out of shared caches", async () => {
    for (const part of ['inbox', 'counts', 'changes', 'mutes']) {
      const { headers } = await shared.server.admin.request('GET', `/v1/users/ann/${part}`);
      assert.match(headers['cache-control'], /no-store|private/, part);
    }
  });
});
