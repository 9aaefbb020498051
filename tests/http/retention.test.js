import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { serverFor } from '../support/server.js';
import { sleep, until } from '../support/wait.js';
import { day, fromNow, KIB, names, note, notes, refused, sees } from './helpers.js';
import { openStream } from './streams.js';

const fileBytes = async (server) => (await server.nodes[0].admin.get('/v1/stats')).file_bytes;

/** Reads a stream until it says that `id` is removed, and returns that event's data. */
async function removal(stream, id) {
  for (;;) {
    const { data } = await stream.news();
    if (data.changes.some((change) => change.type === 'remove' && change.id === id)) {
      return data;
    }
  }
}

async function watch(t, api) {
  const stream = await openStream(t, api, 'ann');
  await stream.next();
  return stream;
}

// These mostly wait for the clock, so they run side by side.
describe('retention', { concurrency: true }, () => {
  it('`expires_at` retracts with no other write, and tells live clients', async (t) => {
    const { admin } = await serverFor(t);
    const stream = await watch(t, admin);
    const kept = await admin.publish(note({ expires_at: '2999-01-01T00:00:00Z' }));
    const sent = note({ key: 'k', expires_at: fromNow(2000) });
    const id = await admin.publish(sent);

    assert.equal((await removal(stream, id)).counts.total, 1);
    assert.ok(fromNow(0) >= sent.expires_at);
    await sees(admin, 'ann', [kept]);
    await refused(admin.request('GET', `/v1/notifications/${id}`), 404);
    assert.deepEqual(await admin.post('/v1/notifications', sent), { id, gone: true });
  });

  it('`expires_at` holds for a time that passed while the server was down', async (t) => {
    const server = await serverFor(t);
    await server.admin.publish(note({ expires_at: fromNow(500) }));
    await server.halt();
    await sleep(2500);
    await server.start();
    await sees(server.admin, 'ann', []);
  });

  it('--max-age counts from arrival, whatever the display time', async (t) => {
    const { admin } = await serverFor(t, { flags: ['--max-age', '2s'] });
    const stream = await watch(t, admin);
    const start = Date.now();
    const [past] = await admin.publishAll([day(0), fromNow(1e10)].map((time) => note({ time })));
    await removal(stream, past);
    assert.ok(Date.now() - start >= 2000);
    await until(async () => (await admin.counts('ann')).total === 0, 'both to age out');
  });

  it('--max-count keeps those that arrived last, over all tenants', async (t) => {
    const { admin } = await serverFor(t, { flags: ['--max-count', '3'] });
    const first = note({ key: 'first', time: day(9) });
    const ids = await admin.publishAll([first, note({ time: day(1) }), note({ time: day(2) })]);
    const stream = await watch(t, admin);
    await admin.inTenant('acme').publish(note());

    await removal(stream, ids[0]);
    await sees(admin, 'ann', ids.slice(1));
    assert.deepEqual(await admin.post('/v1/notifications', first), { id: ids[0], gone: true });
  });

  it('--max-count takes effect on an existing store with no write', async (t) => {
    const server = await serverFor(t);
    const ids = await server.admin.publishAll(notes(10));
    await server.restart({ flags: ['--max-count', '4'] });
    await until(async () => (await server.admin.counts('ann')).total === 4, 'six to go');
    await sees(server.admin, 'ann', ids.slice(6));
  });

  it('--max-count makes a ring, whose file stops growing and whose old rules go', async (t) => {
    const server = await serverFor(t, { flags: ['--max-count', '200', '--change-log', '400'] });
    let rules = 0;
    // The file also has room for its largest commit. A cluster's node that fell behind would make
    // one of several laps, so it is asked after each, which makes it catch up.
    async function sizeAfter(laps) {
      let size;
      for (let lap = 0; lap < laps; lap++) {
        const fields = () => ({ to: { match: `rule:${rules++}` }, body: 'x'.repeat(KIB) });
        await server.admin.publishAll(notes(200, fields));
        size = await fileBytes(server);
      }
      return size;
    }
    const [early, late] = [await sizeAfter(15), await sizeAfter(30)];
    assert.ok(late <= early * 1.1, `the file grew from ${early} to ${late} bytes`);
    assert.ok((await server.admin.get('/v1/stats')).rules <= 1000);
  });

  it('a 1 MB message to 100 users is stored once', async (t) => {
    const server = await serverFor(t);
    const users = names(100, 'user-');
    await server.admin.publish(note({ to: { users } }));
    const before = await fileBytes(server);
    await server.admin.publish(note({ to: { users }, body: 'x'.repeat(1e6) }));
    const growth = (await fileBytes(server)) - before;

    // A commit also copies a few pages of each table that it touches.
    assert.ok(growth > 0.9e6 && growth < 1e6 + 128 * KIB, `the file grew by ${growth} bytes`);
    assert.equal((await server.admin.items('user-99'))[0].body.length, 1e6);
  });
});
