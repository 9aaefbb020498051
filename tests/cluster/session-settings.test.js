// Belfry's sessions do not depend on the defaults of the server, the database, the role or the URL.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { before, it } from 'node:test';

import { note, sees } from '../http/helpers.js';
import { keepPostgres, UNSYNCED } from '../support/cluster.js';
import { startPostgres } from '../support/postgres.js';
import { temporaryFolder } from '../support/process.js';
import { runBelfry, startProcess } from '../support/server.js';
import { until } from '../support/wait.js';
import { stage, untilHealth, valueOf } from './helpers.js';

// Each parameter's unsuitable default and its expected value, as pg_settings shows it.
const PARAMETERS = [
  ['synchronous_commit', 'remote_write', 'on'],
  ['default_transaction_isolation', 'serializable', 'read committed'],
  ['search_path', 'public', 'pg_catalog, pg_temp'],
  ['row_security', 'on', 'off'],
  ['session_replication_role', 'replica', 'origin'],
  ['array_nulls', 'off', 'on'],
  ['transform_null_equals', 'on', 'off'],
  ['exit_on_error', 'on', 'off'],
  ['statement_timeout', '60000', '0'],
  ['idle_session_timeout', '60000', '0'],
  ['idle_in_transaction_session_timeout', '60000', '0'],
  ['transaction_timeout', '60000', '0'],
  ['lock_timeout', '60000', '8000'],
];

const storeDirectory = join(temporaryFolder(), 'data');

keepPostgres();
before(async () => {
  const server = await startProcess({ directory: storeDirectory });
  await server.admin.publish(note());
  await server.stop();
});

/** Returns the rows of PARAMETERS that this version of PostgreSQL has. */
async function listSupportedParameters(database) {
  const names = (await database.query('SELECT name FROM pg_settings')).flat();
  return PARAMETERS.filter(([name]) => names.includes(name));
}

/** Makes the session that creates Belfry's schema run `statement`. */
function runOnSchemaCreation(database, statement) {
  return database.query(`
    CREATE FUNCTION public.on_schema_creation() RETURNS event_trigger LANGUAGE plpgsql
    AS $$ BEGIN ${statement}; END $$;
    CREATE EVENT TRIGGER on_schema_creation ON ddl_command_end WHEN TAG IN ('CREATE SCHEMA')
    EXECUTE FUNCTION public.on_schema_creation()`);
}

/** Returns a function that reads the `[setting, source]` of each parameter in Belfry's session. */
async function recordSettings(database) {
  await database.query('CREATE TABLE recorded (name text, setting text, source text)');
  await runOnSchemaCreation(
    database,
    'INSERT INTO public.recorded SELECT name, setting, source FROM pg_settings',
  );
  return async () => {
    const rows = await database.query('TABLE public.recorded');
    return Object.fromEntries(rows.map(([name, ...values]) => [name, values]));
  };
}

const getDatabaseName = (database) => new URL(database.url).pathname.slice(1);

async function moveToCluster(url) {
  const result = await runBelfry(['to-cluster', '--data', storeDirectory, '--postgres', url]);
  assert.equal(result.status, 0, result.stderr);
}

// Each function sets the defaults and returns the URL to connect to.
const DEFAULT_SOURCES = {
  'the built-in defaults': (database) => database.url,
  async 'the database'(database, parameters) {
    const prefix = `ALTER DATABASE ${getDatabaseName(database)} SET`;
    await database.query(
      parameters.map(([name, value]) => `${prefix} ${name} = ${value};`).join(''),
    );
    return database.url;
  },
  async 'the role'(database, parameters) {
    const prefix = `ALTER ROLE postgres IN DATABASE ${getDatabaseName(database)} SET`;
    await database.query(
      parameters.map(([name, value]) => `${prefix} ${name} = ${value};`).join(''),
    );
    return database.url;
  },
  'the URL'(database, parameters) {
    const options = parameters.map(([name, value]) => `-c ${name}=${value}`).join(' ');
    return `${database.url}?options=${encodeURIComponent(options)}`;
  },
};

for (const [description, setDefaults] of Object.entries(DEFAULT_SOURCES)) {
  it(`session values, which a reload does not change, override ${description}`, async (t) => {
    const on = stage(t);
    const database = await on.database();
    const parameters = await listSupportedParameters(database);
    const readSettings = await recordSettings(database);
    const [node] = await on.nodes(await setDefaults(database, parameters), 1);
    await sees(node.admin, 'ann', [await node.admin.publish(note())]);
    const settings = await readSettings();
    for (const [name, , expected] of parameters) {
      assert.deepEqual([name, ...settings[name]], [name, expected, 'session']);
    }
  });
}

it('synchronous_commit=remote_apply is kept, as a session value', async (t) => {
  const database = await stage(t).database();
  const readSettings = await recordSettings(database);
  await moveToCluster(`${database.url}?options=-csynchronous_commit%3Dremote_apply`);
  assert.deepEqual((await readSettings()).synchronous_commit, ['remote_apply', 'session']);
});

it("to-cluster outlasts the database's timeouts", async (t) => {
  const database = await stage(t).database();
  const parameters = await listSupportedParameters(database);
  const timeouts = parameters.filter(([name]) => name.endsWith('_timeout'));
  await runOnSchemaCreation(database, 'PERFORM pg_sleep(2.5)');
  const defaults = timeouts.map(([name]) => [name, '2000']);
  await moveToCluster(await DEFAULT_SOURCES['the database'](database, defaults));
});

it("the application's functions do not shadow built-in ones", async (t) => {
  const on = stage(t);
  const database = await on.database();
  await database.query(`
    CREATE FUNCTION public.clock_timestamp() RETURNS timestamptz LANGUAGE sql
    AS $$ SELECT timestamptz '2100-01-01Z' $$;
    ALTER DATABASE ${getDatabaseName(database)} SET search_path = public, pg_catalog`);
  const [node] = await on.nodes(database.url, 1);
  await node.admin.publish(note());
  const [{ time }] = await node.admin.items('ann');
  assert.ok(Date.parse(time) <= Date.now(), `the notification is dated ${time}`);
});

it('a role that is no superuser runs a node, unless foreign keys are disabled for it', async (t) => {
  const on = stage(t);
  const database = await on.database();
  await database.query(`
    CREATE ROLE unprivileged LOGIN;
    GRANT CREATE ON DATABASE ${getDatabaseName(database)} TO unprivileged`);
  const url = database.url.replace('postgres@', 'unprivileged@');
  const [node] = await on.nodes(url, 1);
  await sees(node.admin, 'ann', [await node.admin.publish(note())]);

  await database.query('ALTER ROLE unprivileged SET session_replication_role = replica');
  const directory = join(temporaryFolder(), 'data');
  const { stderr } = await runBelfry(['from-cluster', '--data', directory, '--postgres', url]);
  assert.match(stderr, /permission denied to set parameter "session_replication_role"/);
});

it('a primary that is fenced with default_transaction_read_only gets no write', async (t) => {
  const on = stage(t);
  const postgres = await on.keep(startPostgres(UNSYNCED));
  const [node] = await on.nodes(postgres.url, 1);
  async function setReadOnly(value) {
    await postgres.query(
      `ALTER SYSTEM SET default_transaction_read_only = ${value}; SELECT pg_reload_conf()`,
    );
    const getSetting = () => valueOf(postgres, 'SHOW default_transaction_read_only');
    await until(async () => (await getSetting()) === value, 'the reload');
  }
  const firstId = await node.admin.publish(note());
  await setReadOnly('on');
  const { status } = await node.admin.request('POST', '/v1/notifications', { body: note() });
  assert.equal(status, 503);
  await setReadOnly('off');
  await untilHealth(node, 200);
  await sees(node.admin, 'ann', [firstId, await node.admin.publish(note())]);
});
