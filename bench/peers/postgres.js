// @ts-check
// PostgreSQL: a row for each recipient, a partial index of the unread, and prepared statements.
import { serialize } from 'pg-protocol';

import { startPostgres } from '../../tests/support/postgres.js';
import { PAGE_ITEMS, itemText, pageOffset } from '../lib/calls.js';
import { run } from '../lib/programs.js';
import { defer } from '../lib/scope.js';
import { heldIds, versioned } from './peer.js';

/** @typedef {import("../lib/calls.js").Call} Call */

const SETTINGS = {
  fsync: 'on',
  synchronous_commit: 'on',
  shared_buffers: '2GB',
  maintenance_work_mem: '512MB',
  max_wal_size: '16GB',
  checkpoint_timeout: '1h',
  max_connections: '100',
  random_page_cost: '1.1',
  jit: 'off',
  max_parallel_workers_per_gather: '0',
  plan_cache_mode: 'force_generic_plan',
};

// A message to one user is one row. Anything else keeps its payload once, apart from the inboxes.
const TABLES = `
  CREATE TABLE messages (
    id bigserial, user_id int NOT NULL, read bool NOT NULL DEFAULT false, content text NOT NULL,
    PRIMARY KEY (user_id, id));
  CREATE TABLE notifications (id serial, content text NOT NULL);
  CREATE TABLE inbox (user_id int NOT NULL, id int NOT NULL, read bool NOT NULL DEFAULT false);
  CREATE TABLE users (id int NOT NULL);`;

const INDEXES = `
  ALTER TABLE notifications ADD PRIMARY KEY (id);
  ALTER TABLE inbox ADD PRIMARY KEY (user_id, id) INCLUDE (read);
  CREATE INDEX unread ON inbox (user_id, id) WHERE NOT read;
  SELECT setval('notifications_id_seq', max(id)) FROM notifications;
  VACUUM (FREEZE, ANALYZE);
  CHECKPOINT;`;

/**
 * Skips within an index, and fetches the payloads of the page alone.
 * @param {string} read
 * @param {string} filter
 */
const pageOf = (read, filter) => `
  SELECT id, read, (SELECT content FROM notifications WHERE id = page.id)
  FROM (SELECT id, ${read} AS read FROM inbox WHERE user_id = $1 ${filter}
        ORDER BY id DESC OFFSET $2 LIMIT ${PAGE_ITEMS}) page`;

const STATEMENTS = {
  counts: 'SELECT count(*) FROM inbox WHERE user_id = $1 AND NOT read',
  changes: 'SELECT id FROM inbox WHERE user_id = $1 AND id > $2 ORDER BY id LIMIT 100',
  page: pageOf('read', ''),
  unread: pageOf('false', 'AND NOT read'),
  publish: 'INSERT INTO messages (user_id, content) VALUES ($1, $2) RETURNING id',
  broadcast: `
    WITH added AS (INSERT INTO notifications (content) VALUES ($1) RETURNING id)
    INSERT INTO inbox (user_id, id) SELECT users.id, added.id FROM users, added`,
  mark: 'UPDATE inbox SET read = true WHERE user_id = $1 AND id = $2',
  mark_all: 'UPDATE inbox SET read = true WHERE user_id = $1 AND NOT read',
};

/**
 * @param {Call} call
 * @returns {[keyof STATEMENTS, ...unknown[]]}
 */
function statement(call) {
  const { kind, user, id, content } = call;
  if (kind === 'page') {
    return [call.unread ? 'unread' : 'page', user, pageOffset(call)];
  }
  if (kind === 'publish') {
    return user === undefined ? ['broadcast', content] : [kind, user, content];
  }
  if (kind === 'mark') {
    return id === undefined ? ['mark_all', user] : [kind, user, id];
  }
  return kind === 'changes' ? [kind, user, id] : ['counts', user];
}

/** @param {Call} call */
function request(call) {
  const [name, ...values] = statement(call);
  const bind = serialize.bind({ statement: name, values: values.map(String) });
  return Buffer.concat([bind, serialize.execute(), serialize.sync()]);
}

/**
 * @param {string} table with its columns
 * @param {Iterable<string>} rows
 */
function* copy(table, rows) {
  yield `COPY ${table} FROM STDIN;\n`;
  for (const row of rows) {
    yield `${row}\n`;
  }
  yield '\\.\n';
}

/** @param {import("./peer.js").Inbox[]} inboxes */
function* inboxRows(inboxes) {
  for (const { user, entries } of inboxes) {
    for (let index = entries.length - 1; index >= 0; index--) {
      yield `${user}\t${entries[index].id}\t${entries[index].read}`;
    }
  }
}

/** @param {import("./peer.js").Data} data */
function* loading(data) {
  const { shape, inboxes, registered } = data;
  yield `${TABLES}\n`;
  yield* copy(
    'notifications',
    heldIds(data).map((id) => `${id}\t${shape.content(id)}`),
  );
  yield* copy('inbox', inboxRows(inboxes));
  yield `INSERT INTO users SELECT generate_series(0, ${registered ? shape.users - 1 : -1});`;
  yield INDEXES;
}

/**
 * @param {import("./peer.js").Data} data
 * @param {Record<string, string>} [extra] more settings
 */
export async function startLoaded(data, extra) {
  const server = await startPostgres({ ...SETTINGS, ...extra });
  defer(() => server.stop());
  const options = ['--no-psqlrc', '-qAt', '--set=ON_ERROR_STOP=1', server.url];

  /** @param {Iterable<string>} input */
  const sql = async (input) => (await run('psql', options, { input })).split('\n').filter(Boolean);

  /** @param {Call} call */
  async function ask(call) {
    const [name, ...values] = statement(call);
    const rows = await sql([`PREPARE asked AS ${STATEMENTS[name]}; EXECUTE asked(${values})`]);
    if (call.kind !== 'page') {
      return call.kind === 'counts' ? Number(rows[0]) : rows.length;
    }
    return rows
      .map((row) => row.split('|'))
      .map(([, read, content]) => itemText(JSON.parse(content), read === 't'));
  }

  await sql(loading(data));
  const prepared = Object.entries(STATEMENTS).map(([name, text]) =>
    serialize.parse({ name, text }),
  );
  /** @type {import("../lib/calls.js").System} */
  const system = {
    name: versioned('PostgreSQL', (await sql(['SHOW server_version']))[0]),
    protocol: 'postgres',
    port: server.port,
    pid: server.pid(),
    opening: [
      serialize.startup({ user: 'postgres', database: 'postgres' }),
      Buffer.concat([...prepared, serialize.sync()]),
    ],
    request,
    ask,
    held: async (user) =>
      Number(await sql([`SELECT count(*) FROM messages WHERE user_id = ${user}`])),
  };
  return { system, sql };
}

/** @type {import("./peer.js").Peer} */
export const postgres = {
  name: 'postgres',
  start: async (data) => [(await startLoaded(data)).system],
};
