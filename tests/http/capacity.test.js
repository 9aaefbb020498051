// Writes that could make the index too large for memory are rejected before they are stored.

import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { serverFor } from '../support/server.js';
import { names, note, notes, refused } from './helpers.js';

const FROZEN = { to: { everyone: true, freeze: true } };

const registerUsers = (admin, count) =>
  admin.post('/v1/users', { users: names(count, 'user-').map((id) => ({ id })) });
const tryPublishAll = (admin, notifications) =>
  admin.request('POST', '/v1/notifications/batch', { body: { notifications } });

describe('capacity', () => {
  it('a request has at most 2,000,000 recipients, and an import is split to fit', async (t) => {
    const server = await serverFor(t);
    const { admin } = server;
    await registerUsers(admin, 2000);
    const batch = [...notes(1000, () => FROZEN), note({ to: { everyone: true, except: ['bob'] } })];
    await refused(
      tryPublishAll(admin, batch),
      400,
      /^notifications\[1000\]\.to exceeds the limit of 2000000 recipients/,
    );
    assert.equal((await admin.get('/v1/stats')).latest_id, 0);

    const input = batch
      .map((notification, i) => JSON.stringify({ ...notification, key: `${i}` }))
      .join('\n');
    const { status, stderr } = await server.run(
      ['import', 'notifications', '-', '--format', 'jsonl'],
      { input },
    );
    assert.equal(status, 0, stderr);
    assert.equal((await admin.counts('user-7')).total, 1001);
  });

  it('publishes get 507 at --index-memory, and the store still opens', async (t) => {
    const server = await serverFor(t, { flags: ['--index-memory', '2M'] });
    await registerUsers(server.admin, 1000);
    let acceptedCount = 0;
    let response;
    while (
      (response = await tryPublishAll(
        server.admin,
        notes(5, () => FROZEN),
      )).status === 201
    ) {
      acceptedCount += 5;
      assert.ok(acceptedCount < 100);
    }
    assert.deepEqual([response.status, response.body.error.code], [507, 'memory_full']);
    assert.match(response.body.error.message, /--index-memory/);

    await server.restart();
    assert.ok(acceptedCount > 0);
    for (const { admin } of server.nodes) {
      assert.equal((await admin.counts('user-7')).total, acceptedCount);
      const stats = await admin.get('/v1/stats');
      assert.ok(stats.index_bytes <= stats.index_limit_bytes);
    }
  });
});
