// PostgreSQL goes away, fails over, or comes back with less than it had.

import assert from 'node:assert/strict';
import { it } from 'node:test';

import { idsOf, note, refused, sees } from '../../http/helpers.js';
import { openStream } from '../../http/streams.js';
import { UNSYNCED } from '../../support/cluster.js';
import { startPostgres } from '../../support/postgres.js';
import { until } from '../../support/wait.js';
import { assertSameState, listAll, stage, untilHealth, valueOf } from '../helpers.js';
import { startWriters } from './load.js';

const allHave = (nodes, status) => Promise.all(nodes.map((node) => untilHealth(node, status)));

/** The standby comes first in the URL, so a node must pass over it until it is promoted. */
async function startPair(on) {
  const primary = await on.keep(startPostgres(UNSYNCED));
  const standby = await on.keep(startPostgres(UNSYNCED, primary));
  await primary.query("ALTER SYSTEM SET synchronous_standby_names = '*'; SELECT pg_reload_conf()");
  const state = () => primary.query('SELECT sync_state FROM pg_stat_replication');
  await until(async () => `${await state()}` === 'sync', 'the standby to be synchronous');
  const url = primary.url.replace('@', `@127.0.0.1:${standby.port},`);
  return { primary, standby, url };
}

it('while PostgreSQL is away, all is 503 and streams end; then nodes recover', async (t) => {
  const on = stage(t);
  const postgres = await on.keep(startPostgres(UNSYNCED));
  const nodes = await on.nodes(postgres.url, 2);
  const [{ admin }] = nodes;
  const stream = await openStream(t, admin, 'bob');
  const writers = startWriters(t, nodes);
  await writers.advance();
  await postgres.crash();
  await allHave(nodes, 503);
  await stream.ended();
  const read = await admin.request('GET', '/v1/users/ann/counts');
  const write = await admin.request('POST', '/v1/notifications', { body: note() });
  for (const { status, headers, body } of [read, write]) {
    assert.deepEqual([status, body.error.code], [503, 'unavailable']);
    assert.ok(headers['retry-after']);
    assert.doesNotMatch(body.error.message, /127\.0\.0\.1/);
  }
  assert.match(write.body.error.message, /nothing was written/);
  assert.equal((await admin.request('GET', '/metrics')).status, 200);

  await postgres.start();
  await writers.advance();
  assert.ok(!(await writers.verify()).some(({ title }) => title === 'Hello'));
});

it('a backend that falls silent is given up, and no read is lost to it', async (t) => {
  const on = stage(t);
  const postgres = await on.keep(startPostgres(UNSYNCED));
  const [node] = await on.nodes(postgres.url, 1);
  const id = await node.admin.publish(note());
  const follower = "SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1";
  const pid = Number(await valueOf(postgres, follower));
  process.kill(pid, 'SIGSTOP');
  await sees(node.admin, 'ann', [id]).finally(() => process.kill(pid, 'SIGCONT'));
});

it('without its synchronous standby, no write is acknowledged or shown, and reads go on', async (t) => {
  const on = stage(t);
  const { standby, url } = await startPair(on);
  const [{ admin }] = await on.nodes(url, 1);
  await standby.halt();
  const sent = note({ key: 'k' });
  const { status, body } = await admin.request('POST', '/v1/notifications', { body: sent });
  assert.equal(status, 503);
  assert.match(body.error.message, /may or may not have happened/);
  await sees(admin, 'ann', []);
  await standby.start();
  await sees(admin, 'ann', [await admin.publish(sent)]);
});

it('the primary is killed, and its synchronous standby promoted', async (t) => {
  const on = stage(t);
  const { primary, standby, url } = await startPair(on);
  const nodes = await on.nodes(url, 3);
  const cursor = await nodes[0].admin.cursor('ann');
  const writers = startWriters(t, nodes);
  await writers.advance();
  await primary.crash();
  await standby.query('SELECT pg_promote()');
  await writers.advance();
  await writers.verify();
  assert.equal((await nodes[1].admin.changes('ann', { cursor })).changes[0].item.id, 1);
});

it('a standby that missed writes is promoted: nodes rebuild, and lost cursors are 410', async (t) => {
  const on = stage(t);
  const { primary, standby, url } = await startPair(on);
  const nodes = await on.nodes(url, 2);
  const [one, two] = nodes.map((node) => node.admin);
  await one.publish(note({ title: 'kept' }));
  const kept = await one.cursor('ann');
  await primary.query('ALTER SYSTEM RESET synchronous_standby_names; SELECT pg_reload_conf()');
  await standby.halt();
  await one.publish(note({ title: 'lost' }));
  const lost = await two.cursor('ann');

  // The second node wakes to a log that is as long as the one it knew.
  process.kill(nodes[1].pid, 'SIGSTOP');
  try {
    await primary.crash();
    await standby.start();
    await standby.query('SELECT pg_promote()');
    await untilHealth(nodes[0], 200);
    assert.equal(await one.publish(note({ title: 'instead' })), 2);
  } finally {
    process.kill(nodes[1].pid, 'SIGCONT');
  }
  await allHave(nodes, 200);
  const { notifications } = await assertSameState(nodes);
  assert.deepEqual(
    notifications.map(({ title }) => title),
    ['kept', 'instead'],
  );
  await refused(two.request('GET', '/v1/users/ann/changes', { query: { cursor: lost } }), 410);
  assert.equal((await two.changes('ann', { cursor: kept })).changes[0].item.title, 'instead');
});

/** Returns the process id of a backend that waits for the synchronous standby, if there is one. */
async function findReplicationWaiter(primary) {
  const rows = await primary.query("SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'");
  return rows[0]?.[0];
}

/** Publishes, and sets `status` in the returned object when the response arrives. */
function startPublish(node, title) {
  const publish = {};
  publish.finished = node.admin
    .request('POST', '/v1/notifications', { body: note({ title }) })
    .then(({ status }) => (publish.status = status));
  return publish;
}

it('with synchronous_commit=local, a promoted standby has every acknowledged write', async (t) => {
  const on = stage(t);
  const { primary, standby, url } = await startPair(on);
  await primary.query('ALTER DATABASE postgres SET synchronous_commit = local');
  const [node] = await on.nodes(url, 1);
  await node.admin.publish(note({ title: 'replicated' }));
  await standby.halt();
  const publish = startPublish(node, 'not replicated');
  await until(() => publish.status ?? findReplicationWaiter(primary), 'the commit');
  await primary.crash();
  await standby.start();
  await standby.query('SELECT pg_promote()');

  // The node retries on the new primary for a limited time, so 201 and 503 are both correct.
  await publish.finished;
  await untilHealth(node, 200);
  const titles = (await listAll(node.admin)).map(({ title }) => title);
  assert.ok(titles.includes('replicated'));
  assert.ok(publish.status === 503 || titles.includes('not replicated'), 'a write was lost');
});

it('a commit whose wait for the standby is canceled is not acknowledged', async (t) => {
  const on = stage(t);
  const { primary, standby, url } = await startPair(on);
  const [node] = await on.nodes(url, 1);
  await standby.halt();
  const publish = startPublish(node, 'canceled');
  const pid = await until(() => findReplicationWaiter(primary), 'the commit to wait');
  await primary.query(`SELECT pg_cancel_backend(${pid})`);
  const isRetried = async () => ![undefined, pid].includes(await findReplicationWaiter(primary));
  await until(() => publish.status ?? isRetried(), 'a response or a retry');
  assert.notEqual(publish.status, 201);
  await standby.start();
  await publish.finished;
  await untilHealth(node, 200);
  assert.equal((await listAll(node.admin)).length, 1);
});

it('synchronous_commit=off by a reload, and then a crash, lose no acknowledged write', async (t) => {
  const on = stage(t);
  const postgres = await on.keep(startPostgres({ ...UNSYNCED, wal_writer_delay: '10s' }));
  const [node] = await on.nodes(postgres.url, 1);
  const ids = [await node.admin.publish(note())];
  await postgres.query('ALTER SYSTEM SET synchronous_commit = off; SELECT pg_reload_conf()');
  const getSetting = () => valueOf(postgres, 'SHOW synchronous_commit');
  await until(async () => (await getSetting()) === 'off', 'the reload');
  while (ids.length < 51) {
    ids.push(await node.admin.publish(note()));
  }
  await postgres.crash();
  await untilHealth(node, 503);
  await postgres.start();
  await untilHealth(node, 200);
  assert.deepEqual(idsOf(await listAll(node.admin)), ids);
});
