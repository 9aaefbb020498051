// Logical replication copies a cluster's rows, but its sequences start again.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { note, notes } from '../http/helpers.js';
import { keepPostgres } from '../support/cluster.js';
import { readMetric } from '../support/metrics.js';
import { until } from '../support/wait.js';
import {
  EAGER,
  headOf,
  listAll,
  openSession,
  publishSql,
  stage,
  untilDrained,
  untilTrimmed,
  valueOf,
} from './helpers.js';

keepPostgres();

const RESTART_OUTBOX_IDS = 'ALTER TABLE belfry.outbox ALTER id RESTART;';
const listTitles = async (node) => (await listAll(node.admin)).map(({ title }) => title);

test('the outbox continues after its sequence restarts', async (t) => {
  const on = stage(t);
  const database = await on.database();
  const [node] = await on.nodes(database.url, 1);
  const publish = (title, key) => publishSql(note({ title, key }));

  // Ids 1 to 3 are first a success and a reject of each kind, then the same, then all successes.
  for (const round of ['a', 'b']) {
    await database.query(
      `${RESTART_OUTBOX_IDS} ${publish(round, round)} ${publish('conflict', round)} ${publish('')}`,
    );
    await untilDrained(database);
  }
  await node.admin.counts('ann');
  await node.halt();
  await database.query(
    `${RESTART_OUTBOX_IDS} ${publish('c')} ${publish('d')} ${RESTART_OUTBOX_IDS} ${publish('e')}`,
  );

  // A new node replays the earlier rejects while rows with the same ids are waiting.
  const [replaying] = await on.nodes(database.url, 1);
  await untilDrained(database);
  assert.deepEqual(await listTitles(replaying), ['a', 'b', 'c', 'd', 'e']);
  assert.equal(
    await valueOf(database, "SELECT string_agg(id || code, ' ' ORDER BY id) FROM belfry.rejects"),
    '2conflict 2conflict 3invalid 3invalid',
  );
  await until(
    async () => (await readMetric(replaying, 'cluster_rejected_rows')) === 4,
    'the metric',
  );
});

test('snapshots continue after their sequence restarts', async (t) => {
  const on = stage(t);
  const database = await on.database();
  const [node] = await on.nodes(database.url, 1, EAGER);
  await database.query('ALTER TABLE belfry.snapshots ALTER id RESTART WITH 1');
  const growLog = () => node.admin.publishAll(notes(20));
  await untilTrimmed(database, await headOf(database), growLog);
  assert.doesNotMatch(node.log, /duplicate key/);
});

test('metrics show a stalled outbox and a node that is behind', async (t) => {
  const on = stage(t);
  const database = await on.database();
  const [node] = await on.nodes(database.url, 1);
  const session = await on.keep(openSession(database));
  const waitForMetric = (name, isExpected) =>
    until(async () => isExpected(await readMetric(node, name)), `the metric ${name}`);

  await database.query('ALTER TABLE belfry.taken ADD CONSTRAINT stalled CHECK (false)');
  await database.query(publishSql(note()).repeat(3));
  await waitForMetric('cluster_outbox_rows', (count) => count === 3);
  await waitForMetric('cluster_outbox_wait_seconds', (seconds) => seconds > 0.5);
  await database.query('ALTER TABLE belfry.taken DROP CONSTRAINT stalled');
  await waitForMetric('cluster_outbox_rows', (count) => count === 0);

  await session.run('BEGIN; LOCK TABLE belfry.log');
  await waitForMetric('cluster_lag_seconds', (seconds) => seconds > 1);
  await session.run('ROLLBACK');
  await waitForMetric('cluster_lag_seconds', (seconds) => seconds < 1);

  await database.query(
    `INSERT INTO belfry.log SELECT max(position) + 1, 1, 1, 0, 0, 'damaged' FROM belfry.log`,
  );
  await waitForMetric('cluster_lag_rows', (count) => count === 1);
});
