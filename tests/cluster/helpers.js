// What the cluster's tests share.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';

import { newDatabase, startNode } from '../support/cluster.js';
import { temporaryFolder, watchProcess } from '../support/process.js';
import { runBelfry } from '../support/server.js';
import { until } from '../support/wait.js';

/** The flags of nodes that write a snapshot, and so trim the log, as often as they can. */
export const EAGER = { flags: ['--snapshot-every', '1K'] };

/**
 * Starts things for the test `t`, and stops them in reverse when it ends, so that no node outlives
 * its database.
 */
export function stage(t) {
  const stops = [];
  t.after(async () => {
    const failures = [];
    for (const stop of stops.reverse()) {
      await Promise.resolve(stop()).catch((error) => failures.push(error));
    }
    assert.ifError(failures[0]);
  });
  async function keep(starting) {
    const started = await starting;
    stops.push(() => started.stop());
    return started;
  }
  const nodes = (url, count, options) =>
    Promise.all(Array.from({ length: count }, () => keep(startNode(url, options))));
  return { keep, nodes, database: () => keep(newDatabase()) };
}

/** The one value that a query gives. */
export const valueOf = async (database, sql) => (await database.query(sql))[0][0];

export const headOf = (database) => valueOf(database, 'SELECT max(position) FROM belfry.log');

/** Waits until the log has lost a position. `meanwhile` may make it grow. */
export function untilTrimmed(database, position, meanwhile) {
  return until(async () => {
    await meanwhile?.();
    return (await valueOf(database, `SELECT min(position) > ${position} FROM belfry.log`)) === 't';
  }, 'the log to be trimmed');
}

export function untilHealth(node, status) {
  const has = async () => (await node.client().request('GET', '/healthz')).status === status;
  return until(has, `/healthz to give ${status}`);
}

/** All of a tenant's notifications, as an administrator sees them. */
export async function listAll(api) {
  const all = [];
  for (let after = 0; after !== null;) {
    const page = await api.get('/v1/notifications', { after: after || undefined, limit: 1000 });
    all.push(...page.notifications);
    after = page.next;
  }
  return all;
}

/** What must be equal on all nodes: notifications, a user's flags and counts, and the cursor. */
export async function stateOf({ admin }) {
  const [notifications, items] = [await listAll(admin), await admin.items('ann')];
  return { notifications, items, position: await admin.changes('ann') };
}

export async function assertSameState(nodes) {
  const [first, ...others] = await Promise.all(nodes.map(stateOf));
  others.forEach((state) => assert.deepEqual(state, first));
  return first;
}

/** A connection that stays open, as an application's does. `run` waits for its statements. */
export function openSession(database) {
  const running = watchProcess(spawn('psql', ['-XAtq', '--set=ON_ERROR_STOP=1', database.url]));
  let statements = 0;
  return {
    run(sql) {
      running.child.stdin.write(`${sql};\n\\echo done ${++statements}.\n`);
      return running.printed(new RegExp(`done ${statements}\\.`));
    },
    stop: () => (running.child.stdin.end(), running.wait()),
  };
}

/** The statement that publishes a notification, or any text, through the outbox. */
export function publishSql(notification, tenant) {
  const text = typeof notification === 'string' ? notification : JSON.stringify(notification);
  return `SELECT belfry.publish($json$${text}$json$, ${tenant === undefined ? 'NULL' : `'${tenant}'`});`;
}

export const untilDrained = (database) =>
  until(
    async () => (await valueOf(database, 'SELECT count(*) FROM belfry.outbox')) === '0',
    'the outbox to empty',
  );

/** Asserts that `belfry ARGS` fails with a message that matches, and returns the message. */
export async function assertCommandFails(args, pattern, env) {
  const { status, stdout, stderr } = await runBelfry(args, { env });
  assert.deepEqual([status > 0, stdout], [true, '']);
  assert.match(stderr, pattern);
  return stderr;
}

/** The same for the start of a node. */
export function assertNodeRejected(
  url,
  pattern,
  { directory = temporaryFolder(), flags = [], env } = {},
) {
  const location = ['--data', directory, '--listen', '127.0.0.1:0'];
  return assertCommandFails(['serve', ...location, '--postgres', url, ...flags], pattern, env);
}
