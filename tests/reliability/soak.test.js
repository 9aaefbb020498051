// Mixed traffic at a fixed rate. Users, tenants and rules come and go, so whatever the server
// forgets to forget shows as growth. The short form is for the sanitizers.

import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { test } from 'node:test';

import { serverFor, startProcess } from '../support/server.js';
import { sleep } from '../support/wait.js';
import { assertSound, chooser, LONG } from './helpers.js';

const SECONDS = LONG ? 20 * 60 : 3;
const ACTORS = 10;
const ACTS_PER_SECOND = 100;
const USERS = 100;
const FLAGS = ['--max-count', '1000', '--change-log', '1000', '--max-age', '1h'];
const CACHES = ['--inbox-cache', '64K', '--view-cache', '64K'];
const ALLOWED_GROWTH = 1.15;

/** Each act is given `{ admin, choose, user, turn }`. Keys are left out: they stay for a day. */
const ACTS = {
  async publish({ admin, choose, user, turn }) {
    const audiences = [
      { everyone: true, except: [user] },
      { users: [user, `visitor-${turn}`] },
      { match: { any: [`team:${choose.below(5)}`, `passing:${turn}`] } },
      { match: `team:${choose.below(5)}`, freeze: true },
    ];
    const notification = () => ({
      to: choose.one(audiences),
      title: `Turn ${turn}`,
      body: 'x'.repeat(choose.one([50, 300, 300, 3000])),
      tags: [`tag-${Math.floor(turn / 500) + choose.below(3)}`],
      time: new Date(Date.now() - choose.below(1e9)).toISOString(),
      expires_at: choose.below(4) ? undefined : new Date(Date.now() + 1000).toISOString(),
    });
    await admin.publishAll(Array.from({ length: 1 + choose.below(6) }, notification));
  },
  async amend({ admin, choose, user }) {
    // Erasing its only recipient would retract it.
    const id = await admin.publish({ to: { users: [user, 'auditor'] }, title: 'Draft' });
    await admin.edit(id, { title: 'Final' });
    await (choose.below(2)
      ? admin.retract(id)
      : admin.mark(user, { set: { read: true }, ids: [id] }));
  },
  async readAndMark({ admin, choose, user }) {
    const { items } = await admin.page(user, { status: 'unread', limit: 10 });
    const set = choose.one([{ read: true }, { archived: true }, { deleted: true }]);
    await admin.mark(user, { set, ids: choose.some(items).map(({ id }) => id) });
  },
  markAll: ({ admin, user }) => admin.mark(user, { set: { seen: true }, all: true }),
  counts: ({ admin, user }) => admin.counts(user),
  deepPage: ({ admin, choose, user }) => admin.page(user, { page: 2 + choose.below(40), limit: 5 }),
  relabel: ({ admin, choose, user }) =>
    admin.putUser(user, { labels: [`team:${choose.below(5)}`] }),
  mute: ({ admin, user, turn }) => admin.mute(user, [`tag-${Math.floor(turn / 500)}`]),
  async poll({ admin, user }) {
    const query = { cursor: await admin.cursor(user), wait: 1 };
    const held = admin.request('GET', `/v1/users/${user}/changes`, { query });
    await admin.publish({ to: { users: [user] }, title: 'Wake up' });
    assert.ok([200, 410].includes((await held).status));
  },
  async abandonStream({ admin, user }) {
    const request = admin.open('GET', `/v1/users/${user}/events`).end();
    await new Promise((resolve, reject) => request.on('response', resolve).on('error', reject));
    request.destroy();
  },
  async erase({ admin, user, turn }) {
    const tenant = admin.inTenant(`tenant-${turn}`);
    await tenant.publish({ to: { users: [user] }, title: 'Welcome' });
    await tenant.counts(user);
    await admin.delete(`/v1/tenants/tenant-${turn}`);
    await admin.delete(`/v1/users/${turn % 10 ? `visitor-${turn}` : user}`);
  },
};

/** Memory leaves out the mapped file, which is measured by itself. */
async function measure(server) {
  const status = readFileSync(`/proc/${server.pid}/status`, 'utf8');
  return {
    memoryKiB: Number(/RssAnon:\s*(\d+)/.exec(status)[1]),
    fileKiB: (await server.admin.get('/v1/stats')).file_bytes / 1024,
    descriptors: readdirSync(`/proc/${server.pid}/fd`).length,
  };
}

test('memory and the file stay flat under mixed traffic', async (t) => {
  const server = await serverFor(t, { flags: [...FLAGS, ...CACHES] }, startProcess);
  const started = Date.now();
  let turns = 0;
  const keepActing = async (_, actor) => {
    const choose = chooser(`actor ${actor}`);
    while (Date.now() < started + SECONDS * 1000) {
      const turn = ++turns;
      await sleep(Math.max(started + (turn * 1000) / ACTS_PER_SECOND - Date.now(), 0));
      const user = `user-${choose.below(USERS)}`;
      await choose.one(Object.values(ACTS))({ admin: server.admin, choose, user, turn });
    }
  };
  const quarters = [1, 2, 3, 4].map((n) => sleep(n * SECONDS * 250).then(() => measure(server)));
  await Promise.all(Array.from({ length: ACTORS }, keepActing));

  const samples = await Promise.all(quarters);
  const stats = await server.admin.get('/v1/stats');
  t.diagnostic(`${turns} acts and ${stats.changes} changes in ${SECONDS} s`);
  t.diagnostic(`after each quarter: ${JSON.stringify(samples)}`);
  assert.equal(stats.commit_failures, 0);
  assert.doesNotMatch(server.log, /"level":"error"/);
  await server.halt();
  await assertSound(server.directory);
  if (LONG) {
    const [warm, , , last] = samples;
    assert.ok(last.memoryKiB < warm.memoryKiB * ALLOWED_GROWTH, 'memory grew');
    assert.ok(last.fileKiB < warm.fileKiB * ALLOWED_GROWTH, 'the file grew');
    assert.ok(last.descriptors <= warm.descriptors + 3 * ACTORS, 'descriptors leaked');
  }
});
