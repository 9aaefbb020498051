// Nodes and moves through PgBouncer and through a TCP proxy.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { before, it } from 'node:test';

import { note, sees } from '../http/helpers.js';
import { keepPostgres } from '../support/cluster.js';
import { startPgBouncer } from '../support/pgbouncer.js';
import { runProgram, temporaryFolder } from '../support/process.js';
import { runBelfry, spawnBelfry, startProcess } from '../support/server.js';
import { until } from '../support/wait.js';
import { openSession, stage, untilHealth, valueOf } from './helpers.js';

const EXIT_UNAVAILABLE = 3;
const POOLER_ERROR = /pooler in transaction or statement mode.*pool_mode = session/;

// Everything that a client can leave on a session. PgBouncer itself sets application_name.
const SESSION_STATE_SQL = `
  SELECT name || '=' || setting FROM pg_settings WHERE source = 'session'
    AND name <> 'application_name'
  UNION ALL SELECT statement FROM pg_prepared_statements
  UNION ALL SELECT pg_listening_channels()
  UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()`;

const storeDirectory = join(temporaryFolder(), 'data');
const makeDataPath = () => join(temporaryFolder(), 'data');

keepPostgres();
before(async () => {
  const server = await startProcess({ directory: storeDirectory });
  await server.admin.publish(note());
  await server.stop();
});

/** Leaves `count` idle backends in a pool in transaction mode. */
async function fillPool(pooler, count) {
  const sessions = Array.from({ length: count }, () => openSession(pooler));
  await Promise.all(sessions.map((session) => session.run('BEGIN')));
  await Promise.all(sessions.map((session) => session.run('COMMIT').then(session.stop)));
}

/** Reads the state of `backendCount` pooled sessions. Each open transaction holds one backend. */
async function assertSessionsUnchanged(pooler, backendCount) {
  const sessions = Array.from({ length: backendCount - 1 }, () => openSession(pooler));
  await Promise.all(sessions.map((session) => session.run(`BEGIN; ${SESSION_STATE_SQL}`)));
  const lastOutput = await runProgram('psql', ['-XAtq', '-c', SESSION_STATE_SQL, pooler.url]);
  const results = await Promise.all(sessions.map((session) => session.stop()));
  const outputs = results.map(({ stdout }) => stdout.replace('done 1.\n', ''));
  assert.equal([lastOutput, ...outputs].join(''), '');
}

async function assertCommandsRejected(url, expectedError = POOLER_ERROR, expectedStatus = 1) {
  for (const args of [
    ['serve', '--data', makeDataPath(), '--listen', '127.0.0.1:0'],
    ['to-cluster', '--data', storeDirectory],
    ['from-cluster', '--data', makeDataPath()],
  ]) {
    const running = spawnBelfry([...args, '--postgres', url]);
    running.child.stdout.once('data', () => running.child.kill()); // It was not rejected.
    const { status, stderr } = await running.wait();
    assert.match(stderr, expectedError, `${args[0]} printed: ${stderr}`);
    assert.equal(status, expectedStatus);
  }
}

/** Forwards connections to the servers of `urls` in turn. Returns `{ url, stop }`. */
async function startTcpProxy(urls) {
  let connectionCount = 0;
  const proxy = createServer({ noDelay: true }, (client) => {
    const { hostname, port } = new URL(urls[connectionCount++ % urls.length]);
    pipeline(client, connect({ host: hostname, port, noDelay: true }), client, () => {});
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  const url = Object.assign(new URL(urls[0]), { port: proxy.address().port }).href;
  return { url, stop: () => proxy.close() };
}

for (const [description, settings, idleCount] of [
  ['transaction mode with no backend yet', { default_pool_size: 3 }, 0],
  ['transaction mode with idle backends', { default_pool_size: 3 }, 3],
  ['transaction mode with a pool of one', { default_pool_size: 1 }, 0],
  ['transaction mode with rotating backends', { default_pool_size: 2, server_round_robin: 1 }, 2],
  ['statement mode', { default_pool_size: 1, pool_mode: 'statement' }, 0],
]) {
  it(`${description} is rejected, and its sessions are unchanged`, async (t) => {
    const on = stage(t);
    const database = await on.database();
    const pooler = await on.keep(
      startPgBouncer(database.url, { pool_mode: 'transaction', ...settings }),
    );
    await fillPool(pooler, idleCount);
    await assertCommandsRejected(pooler.url);
    await assertSessionsUnchanged(pooler, settings.default_pool_size);
    assert.equal(await valueOf(database, "SELECT to_regnamespace('belfry') IS NULL"), 't');
  });
}

it('transaction mode is rejected while other clients saturate the pool', async (t) => {
  const on = stage(t);
  const database = await on.database();
  const settings = { pool_mode: 'transaction', default_pool_size: 2 };
  const pooler = await on.keep(startPgBouncer(database.url, settings));
  const sessions = await Promise.all([1, 2, 3, 4].map(() => on.keep(openSession(pooler))));
  let isRunning = true;
  const workloads = sessions.map(async (session) => {
    while (isRunning) {
      await session.run('SELECT pg_sleep(0.05)');
    }
  });
  await assertCommandsRejected(pooler.url).finally(() => (isRunning = false));
  await Promise.all(workloads);
  await assertSessionsUnchanged(pooler, 2);
});

it('transaction mode is rejected when several poolers share an address', async (t) => {
  const on = stage(t);
  const database = await on.database();
  const poolers = await Promise.all(
    [1, 2, 3].map(() => on.keep(startPgBouncer(database.url, { pool_mode: 'transaction' }))),
  );
  const proxy = await on.keep(startTcpProxy(poolers.map(({ url }) => url)));
  await assertCommandsRejected(proxy.url);
});

it('a pooler whose mode cannot be checked is rejected', async (t) => {
  const on = stage(t);
  const database = await on.database();
  const settings = { pool_mode: 'transaction', default_pool_size: 1, max_client_conn: 1 };
  const pooler = await on.keep(startPgBouncer(database.url, settings));
  await assertCommandsRejected(
    pooler.url,
    /check the pooler's mode.*max_client_conn/,
    EXIT_UNAVAILABLE,
  );
  await assertSessionsUnchanged(pooler, 1);
});

it('a node checks the mode again when it reconnects', async (t) => {
  const on = stage(t);
  const database = await on.database();
  const pooler = await on.keep(startPgBouncer(database.url, { pool_mode: 'session' }));
  const [node] = await on.nodes(pooler.url, 1);
  const firstId = await node.admin.publish(note());

  await pooler.restart({ pool_mode: 'transaction', default_pool_size: 1 });
  await until(() => POOLER_ERROR.test(node.log), 'the node to log the cause');
  const { status } = await node.admin.request('POST', '/v1/notifications', { body: note() });
  assert.equal(status, 503);
  await assertSessionsUnchanged(pooler, 1);

  await pooler.restart();
  await untilHealth(node, 200);
  await sees(node.admin, 'ann', [firstId, await node.admin.publish(note())]);
});

it('session mode works with no spare backend: one for a move, and four for a node', async (t) => {
  const on = stage(t);
  const database = await on.database();
  const settings = { pool_mode: 'session', default_pool_size: 1 };
  const pooler = await on.keep(startPgBouncer(database.url, settings));
  async function runMove(command, directory) {
    const result = await runBelfry([command, '--data', directory, '--postgres', pooler.url]);
    assert.equal(result.status, 0, result.stderr);
  }
  await runMove('to-cluster', storeDirectory);
  await runMove('from-cluster', makeDataPath());

  await pooler.restart({ default_pool_size: 4 });
  const [node] = await on.nodes(pooler.url, 1);
  await sees(node.admin, 'ann', [1, await node.admin.publish(note())]);
  assert.doesNotMatch(node.log, /pooler/);
});

it('a TCP proxy works', async (t) => {
  const on = stage(t);
  const database = await on.database();
  const proxy = await on.keep(startTcpProxy([database.url]));
  const [node] = await on.nodes(proxy.url, 1);
  await sees(node.admin, 'ann', [await node.admin.publish(note())]);
});
