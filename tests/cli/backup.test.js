// The commands that write or read a folder: backup, check and export.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';

import { temporaryFolder } from '../support/process.js';
import { runBelfry, serverFor, spawnBelfry, startProcess } from '../support/server.js';
import { until } from '../support/wait.js';
import { assertFailed, seeded, succeed, succeedJson } from './support.js';

const hello = { to: { everyone: true }, title: 'A title to look for' };

test('a backup is private, opens as a store, and is never written over', async (t) => {
  const server = await serverFor(t);
  const directory = join(temporaryFolder(), 'new/backup');
  await server.admin.publish(hello);
  const { bytes } = await succeedJson(server, ['backup', directory]);
  assert.equal(statSync(join(directory, 'data.mdb')).size, bytes);
  assert.equal(statSync(directory).mode & 0o077, 0);

  await server.admin.publish(hello);
  assertFailed(await server.run(['backup', directory]), 1, /already exists/);
  const restored = await serverFor(t, { directory }, startProcess);
  assert.equal((await restored.admin.counts('ann')).total, 1);
});

test('check passes a backup, and names one changed byte', async (t) => {
  const server = await serverFor(t);
  const directory = temporaryFolder();
  await server.admin.publish(hello);
  await succeed(server, ['backup', directory]);
  const check = ['check', '--data', directory];
  assert.deepEqual(await succeedJson(server, check), { faults: [], status: 'ok' });

  const data = readFileSync(join(directory, 'data.mdb'));
  data[data.indexOf(hello.title)] ^= 1;
  writeFileSync(join(directory, 'data.mdb'), data);
  const { status, stdout } = await runBelfry([...check, '--json']);
  assert.equal(status, 1);
  assert.match(JSON.parse(stdout).faults[0], /checksum/);
  assert.equal((await runBelfry(['check', '--data', temporaryFolder()])).status, 1);
});

test('a backup that is cut short or interrupted leaves nothing', async (t) => {
  const server = await serverFor(t);
  await server.admin.publishAll(Array(2000).fill(hello));
  const { bytes } = await server.admin.request('GET', '/v1/backup');
  let finish;
  const proxy = createServer((request, response) => {
    if (request.url === '/v1/stats') {
      response.end('{}');
    } else {
      response.write(bytes.subarray(0, bytes.length / 2), () => finish(response));
    }
  }).listen(0, '127.0.0.1');
  await once(proxy, 'listening');
  t.after(() => proxy.close());

  const parent = temporaryFolder();
  const args = [
    'backup',
    join(parent, 'copy'),
    '--url',
    `http://127.0.0.1:${proxy.address().port}`,
  ];
  finish = (response) => response.destroy();
  assertFailed(await runBelfry(args), 3, /no whole answer/);
  finish = (response) => response.end();
  assertFailed(await runBelfry(args), 1, /fails its check/);

  let stalled = false;
  finish = () => (stalled = true);
  const running = spawnBelfry(args);
  await until(() => stalled, 'the download to begin');
  running.child.kill('SIGINT');
  assertFailed(await running.wait(), 1, /interrupted/);
  assert.deepEqual(readdirSync(parent), []);
});

const USERS = ['ann', 'bob', 'cé/d', 'unregistered'];
const LABELS = ['a', 'b', 'c'];

/** Publishes, marks, relabels, mutes, edits and retracts at random. */
async function live(api, { below, pick, chance }) {
  const some = (items) => items.filter(() => chance(0.5));
  const audience = () =>
    pick([
      { everyone: true, except: some(USERS) },
      { users: [pick(USERS), ...some(USERS)] },
      { match: pick(LABELS), freeze: chance(0.3) },
      { users: some(USERS), match: { not: pick(LABELS) } },
    ]);
  const ids = [];
  for (let round = 0; round < 12; round++) {
    const since = chance(0.2) ? '2020-03-01T00:00:00Z' : null;
    await api.putUser(pick(USERS.slice(0, 3)), { labels: some(LABELS), since });
    await api.mute(pick(USERS), chance(0.6) ? [pick(LABELS)] : []);
    const batch = Array.from({ length: 8 }, (_, i) => ({
      ...{ to: audience(), title: `${round}.${i}`, tags: some(LABELS) },
      key: chance(0.5) ? `${1000 - 8 * round - i}` : undefined,
      time: chance(0.5) ? `2020-0${1 + below(9)}-01T00:00:00Z` : undefined,
      data: chance(0.3) ? { price: { $numberLong: '7' }, none: null } : undefined,
      expires_at: chance(0.2) ? '2999-01-01T00:00:00Z' : undefined,
    }));
    ids.push(...(await api.publishAll(batch)));
    for (const user of USERS) {
      const set = pick([{ read: true }, { read: false }, { seen: false }, { archived: true }]);
      await api.mark(user, { set, range: [pick(ids), pick(ids)] });
    }
    await api.mark(pick(USERS), { set: { deleted: true }, ids: [pick(ids), pick(ids)] });
    await api.edit(pick(ids), { body: 'edited' });
    await api.retract(ids.splice(below(ids.length), 1)[0]);
  }
}

async function inboxes(api) {
  const of = async (user) => {
    const { labels, muted, since, registered } = await api.user(user);
    const items = await api.items(user, { archived: 'any' });
    return { labels, muted, since, registered, items: items.map((item) => ({ ...item, id: 0 })) };
  };
  return Promise.all(USERS.map(of));
}

test('an export imports to the same inboxes and flags, hidden ones too', async (t) => {
  const [source, target] = await Promise.all([serverFor(t), serverFor(t)]);
  const tenants = [undefined, 'acme'];
  await Promise.all(tenants.map((tenant, i) => live(source.admin.inTenant(tenant), seeded(5 + i))));
  const dump = join(temporaryFolder(), 'dump');
  const lines = await succeedJson(source, ['export', dump]);
  assert.deepEqual(readdirSync(dump), ['marks.jsonl', 'notifications.jsonl', 'users.jsonl']);
  assert.match(readFileSync(join(dump, 'marks.jsonl'), 'utf8'), /"hidden":true/);
  for (const kind of ['users', 'notifications', 'marks']) {
    assert.equal(
      (await succeedJson(target, ['import', kind, join(dump, `${kind}.jsonl`)])).rows,
      lines[kind],
    );
  }

  for (const tenant of tenants) {
    const [before, after] = [source, target].map((server) => server.admin.inTenant(tenant));
    assert.deepEqual(await inboxes(after), await inboxes(before));
    for (const labels of [LABELS, []]) {
      for (const [api, user] of USERS.flatMap((name) => [
        [before, name],
        [after, name],
      ])) {
        await api.putUser(user, { labels, since: null });
        await api.mute(user, []);
      }
      assert.deepEqual(await inboxes(after), await inboxes(before));
    }
  }

  const acme = join(temporaryFolder(), 'acme');
  assert.equal((await succeedJson(source, ['export', acme, '--tenant', 'acme'])).notifications, 84);
});

test('an export of the largest notifications imports again', async (t) => {
  const [source, target] = await Promise.all([serverFor(t), serverFor(t)]);
  const crowd = Array.from({ length: 66_000 }, (_, i) => `${i}`.padEnd(255, '"'));
  for (let first = 0; first < crowd.length; first += 6000) {
    const users = crowd.slice(first, first + 6000).map((id) => ({ id }));
    await source.admin.post('/v1/users', { users });
  }
  const body = 'x'.repeat(2 ** 20 - JSON.stringify({ title: 'T', body: '' }).length);
  const [, frozen] = await source.admin.publishAll([
    { to: { everyone: true }, title: 'T', body },
    { to: { everyone: true, freeze: true }, title: 'Frozen', tags: ['news'] },
  ]);
  const people = [crowd[0], crowd[1], crowd[2], crowd.at(-1), crowd.at(-2), crowd.at(-3)];
  for (const user of [crowd[0], crowd[1], crowd.at(-1), crowd.at(-2)]) {
    await source.admin.mark(user, { set: { read: true }, ids: [frozen] });
  }
  await Promise.all([crowd[1], crowd.at(-2)].map((user) => source.admin.mute(user, ['news'])));

  const dump = join(temporaryFolder(), 'dump');
  assert.equal((await succeedJson(source, ['export', dump])).notifications, 3);
  for (const kind of ['users', 'notifications', 'marks']) {
    await succeed(target, ['import', kind, join(dump, `${kind}.jsonl`)]);
  }
  for (const user of people) {
    await Promise.all([source, target].map((server) => server.admin.mute(user, [])));
    assert.deepEqual(await target.admin.counts(user), await source.admin.counts(user));
  }
});
