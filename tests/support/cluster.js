// Three nodes on one PostgreSQL, behind a round-robin nginx. This runs the suites against them:
//
//   BELFRY_TEST_DEPLOYMENT=tests/support/cluster.js node --test tests/http

import { after, before } from 'node:test';

import { startPostgres } from './postgres.js';
import { Proxied } from './proxied.js';
import { startProcess } from './server.js';

/** No test cuts the power, so PostgreSQL need not wait for the disk. */
export const UNSYNCED = { fsync: 'off', shared_buffers: '32MB' };

let postgres;
let users = 0;
let databases = 0;

/**
 * A new database on a server that this process's tests share: `{ url, query, stop }`.
 * The server stops with the last of them.
 */
export async function newDatabase() {
  users++;
  const server = await (postgres ??= startPostgres({ ...UNSYNCED, max_connections: '300' }));
  const name = `cluster_${++databases}`;
  await server.query(`CREATE DATABASE ${name}`);
  async function stop() {
    if (--users === 0) {
      postgres = undefined;
      await server.stop();
    }
  }
  const url = server.url.replace(/postgres$/, name);
  return { url, query: (sql) => server.query(`\\connect ${name}\n${sql}`), stop };
}

const onDatabase = (url, options = {}) => ({
  ...options,
  env: { BELFRY_POSTGRES: url, ...options.env },
});

/** One node. Takes the options of `startProcess`. */
export const startNode = (url, options) => startProcess(onDatabase(url, options));

class Cluster extends Proxied {
  start(options) {
    return super.start(options?.env ? onDatabase(this.database.url, options) : options);
  }

  async stop() {
    await super.stop().finally(this.database.stop);
  }
}

export async function deploy(options) {
  const database = await newDatabase();
  const starts = [1, 2, 3].map(() => startNode(database.url, options));
  const nodes = await Promise.all(starts).catch(async (error) => {
    // Whatever is left running would keep the failed suite from ending.
    await Promise.allSettled(starts.map(async (start) => (await start).stop()));
    await database.stop();
    throw error;
  });
  return Object.assign(await Cluster.around(nodes), { database });
}

/** Keeps the shared server running between the tests of a file. */
export function keepPostgres() {
  let anchor;
  before(async () => (anchor = await newDatabase()));
  after(() => anchor?.stop());
}
