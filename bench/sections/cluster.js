// @ts-check
// What a shared log in PostgreSQL costs: beside plain inserts, and beside a single node.
import { ok, strictEqual } from 'node:assert';

import { BELFRY_BIN } from '../../tests/support/server.js';
import { until } from '../../tests/support/wait.js';
import { startBelfry } from '../lib/belfry.js';
import { counts, page, publishTo } from '../lib/calls.js';
import { measure } from '../lib/driver.js';
import { times } from '../lib/lists.js';
import { flushDisk, run } from '../lib/programs.js';
import { scoped } from '../lib/scope.js';
import { CONNECTIONS, scaled } from '../lib/settings.js';
import { keptStore, serveShape } from '../lib/stores.js';
import { openStreams } from '../lib/streams.js';
import { cpuMeter, memoryBytes } from '../lib/usage.js';
import { startLoaded } from '../peers/postgres.js';
import { bytes, count, figureCells, micros, perSecond, ratio, seconds } from '../report/results.js';
import { content } from '../shapes/content.js';
import { checkRead } from '../shapes/model.js';
import { SHAPES, someUsers, toEveryone } from '../shapes/shapes.js';
import { plan } from './cluster-plan.js';

/**
 * @typedef {import("../report/results.js").Result} Result
 * @typedef {import("../lib/belfry.js").Belfry} Belfry
 * @typedef {import("../lib/calls.js").Call} Call
 */

const TABLE = 'A cluster';
const NODES = 3;

/**
 * The peers' PostgreSQL, with no data, until the scope ends.
 * @param {Record<string, string>} [extra] settings
 */
async function startDatabase(extra) {
  const empty = { shape: toEveryone('empty', 0, 0), inboxes: [] };
  const { system, sql } = await startLoaded(empty, extra);
  const url = `postgresql://postgres@127.0.0.1:${system.port}/postgres`;
  const startNode = () => startBelfry({ flags: ['--postgres', url] });
  const number = async (/** @type {string} */ query) => Number(await sql([query]));
  return { system, sql, number, url, startNode };
}

/**
 * @param {import("../lib/calls.js").System} system
 * @param {Call[]} calls
 */
function measureCalls(system, calls, connections = CONNECTIONS) {
  const requests = calls.map((call) => system.request(call));
  return measure(system, requests, { connections });
}

/** @param {Result} result */
async function publish(result) {
  const database = await startDatabase();
  const calls = times(scaled(10_000, 500), (user) => publishTo(user, content(user)));
  const inserts = await measureCalls(database.system, calls);
  const name = `one-row insert, ${database.system.name}`;
  result.row(TABLE, { Operation: name }, figureCells(inserts));
  strictEqual(await database.number('SELECT count(*) FROM messages'), inserts.requests);

  /** @type {Belfry[]} */
  const nodes = [];
  let published = 0;
  for (const size of [1, NODES]) {
    while (nodes.length < size) {
      nodes.push(await database.startNode());
    }
    await flushDisk();
    const meters = [database.system, nodes[size - 1]].map(({ pid }) => cpuMeter(pid));
    const figure = await measureCalls(nodes[0], calls);
    const [postgres, other] = meters.map((usedUs) => micros(usedUs() / figure.requests));
    published += figure.requests;
    strictEqual((await nodes[size - 1].get('/v1/stats')).notifications, published);
    const label = size > 1 ? `publish, ${size} nodes` : 'publish, 1 node';
    const cpus = { "PostgreSQL's CPU": postgres, "Another node's CPU": size > 1 ? other : '' };
    result.row(TABLE, { Operation: label }, { ...figureCells(figure), ...cpus });
    result.atLeast(`${label}, against inserts`, ratio(figure.rate / inserts.rate), 2);
  }
}

/** @param {Result} result */
async function outbox(result) {
  const database = await startDatabase();
  const node = await database.startNode();
  const total = scaled(100_000, 2000);
  await database.sql([
    `SELECT count(belfry.publish('${publishTo(0, content(0)).body}'))
     FROM generate_series(1, ${total})`,
  ]);
  const startMs = performance.now();
  await until(async () => (await node.held(0)) === total, 'the outbox to empty');
  const rate = perSecond(total / ((performance.now() - startMs) / 1000));
  result.row(TABLE, { Operation: 'emptying the outbox' }, { 'A second': rate });
}

/** @param {Result} result */
async function delivery(result) {
  const database = await startDatabase();
  const nodes = [];
  while (nodes.length < NODES) {
    nodes.push(await database.startNode());
  }
  const streams = await openStreams(nodes[1], 1, nodes[0]);
  /** @type {number[]} */
  const delays = [];
  for (let left = scaled(1000, 200); left > 0; left--) {
    delays.push((await streams.sample()).max_us);
  }
  delays.sort((a, b) => a - b);
  const [p50, p99] = [0.5, 0.99].map((part) => micros(delays[Math.floor(part * delays.length)]));
  const name = 'publish to a stream on another node';
  result.row(TABLE, { Operation: name }, { p50, p99 });
  result.atMost(`p99 of a ${name}`, p99, 20_000);
}

/**
 * Moves a shape's store into a database, and starts a node from that snapshot.
 * @param {Result} result
 * @param {Awaited<ReturnType<typeof startDatabase>>} database
 * @param {import("../shapes/shapes.js").Shape} shape
 */
async function join(result, database, shape) {
  const { directory } = await keptStore(shape);
  const startMs = performance.now();
  await run(BELFRY_BIN, ['to-cluster', '--data', directory, '--postgres', database.url]);
  const moved = seconds((performance.now() - startMs) / 1000);
  await flushDisk();
  const node = await database.startNode();
  result.row(
    'A new node',
    { Shape: shape.name },
    {
      Notifications: count(shape.count),
      'Moving in': moved,
      Snapshot: bytes(await database.number('SELECT bytes FROM belfry.snapshots')),
      Joining: seconds(node.startSeconds),
      File: bytes(node.fileBytes),
      Memory: bytes(memoryBytes(node.pid)),
    },
  );
  await flushDisk();
  return node;
}

/**
 * @param {Result} result
 * @param {Awaited<ReturnType<typeof startDatabase>>} database
 * @param {Belfry} node
 * @param {Call[]} calls
 */
async function countQueries(result, database, node, calls) {
  const made = () => database.number('SELECT sum(calls) FROM pg_stat_statements');
  await database.sql(['CREATE EXTENSION pg_stat_statements']);
  const perRead = [];
  for (const connections of [1, 8, 64, 512]) {
    const before = await made();
    const { requests, rate, p50 } = await measureCalls(node, calls, connections);
    perRead.push(((await made()) - before) / requests);
    const cells = { 'A second': perSecond(rate), p50: micros(p50) };
    const queries = { 'Queries for 1,000 reads': count(1000 * perRead[perRead.length - 1]) };
    result.row('Counts as load rises', { Clients: `${connections}` }, { ...cells, ...queries });
  }
  ok(perRead[0] >= 1, 'a lone read did not ask PostgreSQL');
  result.atMost('queries for a read, 512 clients against 1', ratio(perRead[3] / perRead[0]), 0.1);
}

/** @param {Result} result */
async function reads(result) {
  const shape = SHAPES.office();
  const users = someUsers(shape, scaled(2000, 200));
  const kinds = { counts: users.map(counts), 'page 1': users.map((user) => page(user)) };

  /** @type {(belfry: Belfry, label: string) => Promise<number[]>} */
  async function rates(belfry, label) {
    const found = [];
    for (const [kind, calls] of Object.entries(kinds)) {
      const figure = await measureCalls(belfry, calls);
      await checkRead(belfry, shape, calls[0]);
      result.row(TABLE, { Operation: `${kind}, ${label}` }, figureCells(figure));
      found.push(figure.rate);
    }
    return found;
  }

  const alone = await scoped(async () => rates(await serveShape(shape, 'read'), 'single node'));
  const database = await startDatabase({ shared_preload_libraries: 'pg_stat_statements' });
  const node = await join(result, database, shape);
  const clustered = await rates(node, 'node of a cluster');
  for (const [index, kind] of Object.keys(kinds).entries()) {
    result.atLeast(`${kind}, against a single node`, ratio(clustered[index] / alone[index]), 0.6);
  }
  await countQueries(result, database, node, kinds.counts);
}

/** @type {import("../report/results.js").Case[]} */
export const cluster = [publish, outbox, delivery, reads, plan].map((measured) => ({
  name: measured.name,
  run: measured,
}));
