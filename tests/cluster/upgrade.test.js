// A cluster database of format 1 is upgraded by the first node, and gives the same responses.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';

import { assertExchanges } from '../reliability/formats/scenario.js';
import { keepPostgres, UNSYNCED } from '../support/cluster.js';
import { startPostgres } from '../support/postgres.js';
import { runProgram, temporaryFolder } from '../support/process.js';
import { runBelfry } from '../support/server.js';
import {
  assertNodeRejected,
  listAll,
  openSession,
  stage,
  untilDrained,
  valueOf,
} from './helpers.js';

keepPostgres();

const readSample = (name) => readFileSync(new URL(`formats/${name}`, import.meta.url));

async function restoreSample(on) {
  const database = await on.database();
  await database.query(gunzipSync(readSample('1.sql.gz')).toString());
  return database;
}

/** Returns the definitions in the schema, without comments and psql commands. */
async function dumpSchema({ url }) {
  const dump = await runProgram('pg_dump', ['--schema-only', '--schema=belfry', url]);
  return dump.replace(/^(--|\\).*\n/gm, '');
}

const getFormat = (database) =>
  valueOf(database, "SELECT schema_format || '.' || store_format FROM belfry.cluster");

test('two nodes upgrade format 1 to the schema of a new cluster, with the same responses', async (t) => {
  const on = stage(t);
  const [database, created] = [await restoreSample(on), await on.database()];
  const [first, second] = await on.nodes(database.url, 2);
  await untilDrained(database);
  await assertExchanges(first.admin, readSample('1.json'));
  assert.equal((await second.admin.inTenant('large').counts('user-2000')).total, 1000);

  const published = await listAll(second.admin.inTenant('outbox'));
  assert.deepEqual(
    published.map(({ title }) => title),
    ['Published', 'Waiting'],
  );
  assert.deepEqual(await database.query('SELECT id, code FROM belfry.rejects ORDER BY id'), [
    ['2', 'conflict'],
    ['3', 'invalid'],
  ]);

  await on.nodes(created.url, 1);
  assert.equal(await getFormat(database), '2.2');
  assert.equal(await dumpSchema(database), await dumpSchema(created));
});

test('format 1 stays unchanged while one of its nodes runs, and after a failed upgrade', async (t) => {
  const on = stage(t);
  const database = await restoreSample(on);
  const before = await dumpSchema(database);
  const oldNode = await on.keep(openSession(database));
  await oldNode.run('SELECT pg_advisory_lock(id) FROM belfry.nodes');
  await assertNodeRejected(
    database.url,
    /format 1\.1 .* is running \(process .*\): stop all nodes/,
  );
  await oldNode.run('SELECT pg_advisory_unlock_all()');
  await assertNodeRejected(database.url, /BELFRY_TOKEN_SECRET differs/, {
    env: { BELFRY_TOKEN_SECRET: 'another-secret-for-tests' },
  });

  // The update of the format is the last statement of the upgrade.
  await database.query(
    'ALTER TABLE belfry.cluster ADD CONSTRAINT pinned CHECK (schema_format = 1)',
  );
  await assertNodeRejected(database.url, /violates check constraint "pinned"/);
  await database.query('ALTER TABLE belfry.cluster DROP CONSTRAINT pinned');
  assert.equal(await dumpSchema(database), before);
  assert.equal(await getFormat(database), '1.1');
});

test('format 1 is not upgraded while its nodes may reconnect after a crash of PostgreSQL', async (t) => {
  const postgres = await stage(t).keep(startPostgres(UNSYNCED));
  await postgres.query(gunzipSync(readSample('1.sql.gz')).toString());
  await postgres.crash();
  await postgres.start();
  await assertNodeRejected(postgres.url, /may still reconnect: try again/);
  assert.equal(await getFormat(postgres), '1.1');
});

test('from-cluster reads format 1 without upgrading it', async (t) => {
  const database = await restoreSample(stage(t));
  await database.query('DELETE FROM belfry.outbox');
  const directory = join(temporaryFolder(), 'store');
  const { status, stderr } = await runBelfry([
    'from-cluster',
    '--postgres',
    database.url,
    '--data',
    directory,
  ]);
  assert.equal(status, 0, stderr);
  assert.equal(await getFormat(database), '1.1');
});
