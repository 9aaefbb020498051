// @ts-check
// Comparisons that are more than one request replayed: bulk loads, live delivery, mixed traffic.
import { strictEqual } from 'node:assert';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';

import { startBelfry } from '../lib/belfry.js';
import { counts, page, publish } from '../lib/calls.js';
import { alongside, measure, startReplay, summarize } from '../lib/driver.js';
import { chunks, each, times } from '../lib/lists.js';
import { flushDisk, joined } from '../lib/programs.js';
import { scoped, scratch } from '../lib/scope.js';
import { CONNECTIONS, scaled, settings } from '../lib/settings.js';
import { notifications, serveShape } from '../lib/stores.js';
import { measureDelivery, openStreams } from '../lib/streams.js';
import { ntfy, startNtfy } from '../peers/ntfy.js';
import { postgres, startLoaded } from '../peers/postgres.js';
import { figureCells, perSecond, ratio, share } from '../report/results.js';
import { SHAPES, direct, someUsers, toEveryone } from '../shapes/shapes.js';
import { compare, withPeer } from './contest.js';

/**
 * @typedef {import("../report/results.js").Result} Result
 * @typedef {import("../shapes/shapes.js").Shape} Shape
 */

const BULK_TARGET = 150_000;
const BATCH_ITEMS = 1000;
const BATCH_CONNECTIONS = 4;

/** @param {Iterable<string>} lines */
async function fileOf(lines) {
  const path = join(scratch(), 'notifications.jsonl');
  await writeFile(path, joined(lines));
  await flushDisk();
  return path;
}

/** @param {() => Promise<unknown>} work */
async function secondsOf(work) {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

/**
 * The rate of a job that loads a whole shape and gives its own time.
 * @param {Shape} shape
 * @param {() => Promise<number>} job
 */
async function loadRate(shape, job) {
  const rates = [];
  for (let sample = 0; sample < settings.samples; sample++) {
    rates.push(shape.count / (await scoped(job)));
  }
  return summarize(rates);
}

/** @param {Shape} shape */
async function batchRate(shape) {
  const belfry = await startBelfry();
  const requests = [...chunks(notifications(shape), BATCH_ITEMS)].map((items) =>
    belfry.adminRequest('POST', '/v1/notifications/batch', `{"notifications":[${items}]}`),
  );
  const figure = await measure(belfry, requests, { connections: BATCH_CONNECTIONS });
  strictEqual((await belfry.get('/v1/stats')).notifications, figure.requests * BATCH_ITEMS);
  return { ...figure, rate: figure.rate * BATCH_ITEMS };
}

/** @param {Shape} shape */
async function importRate(shape) {
  const file = await fileOf([...notifications(shape)].map((item) => `${item}\n`));
  return loadRate(shape, async () => {
    const belfry = await startBelfry();
    const seconds = await secondsOf(() => belfry.command(['import', 'notifications', file]));
    strictEqual((await belfry.get('/v1/stats')).notifications, shape.count);
    return seconds;
  });
}

/** @param {Shape} shape */
async function copyRate(shape) {
  /** @param {number} id */
  const row = (id) => `${shape.to(id).match(/\d+/)}\t${shape.content(id)}\n`;
  const file = await fileOf(each(1, shape.count, row));
  const { system, sql } = await startLoaded({ shape, inboxes: [] });
  const figure = await loadRate(shape, async () => {
    await sql(['TRUNCATE messages']);
    const seconds = await secondsOf(() =>
      sql([`\\copy messages (user_id, content) FROM '${file}'`]),
    );
    strictEqual(Number(await sql(['SELECT count(*) FROM messages'])), shape.count);
    return seconds;
  });
  return { name: system.name, figure };
}

/** @param {Result} result */
export async function batch(result) {
  const shape = direct(BATCH_ITEMS * scaled(250, 10), scaled(12_500, 500));
  /** @type {(system: string, figure: {rate: number, spread: number}) => void} */
  const row = (system, { rate, spread }) =>
    result.row(
      'Notifications in bulk',
      { Operation: 'bulk load', System: system },
      { 'A second': perSecond(rate), '±': share(spread) },
    );
  for (const [name, rateOf] of Object.entries({ batch: batchRate, import: importRate })) {
    const figure = await scoped(() => rateOf(shape));
    row(`Belfry, ${name}`, figure);
    result.atLeast(`${name}, notifications a second`, perSecond(figure.rate), BULK_TARGET);
  }
  await withPeer(result, postgres, async () => {
    const { name, figure } = await copyRate(shape);
    row(`${name}, COPY`, figure);
  });
}

/** @param {Result} result */
export async function live(result) {
  const connections = scaled(1000, 100);
  /** @param {Parameters<typeof openStreams>[0]} system */
  async function enter(system) {
    const figure = await measureDelivery(await openStreams(system, connections), system);
    return { system: system.name, figure, connections };
  }
  const entrants = [await scoped(async () => enter(await startBelfry()))];
  await withPeer(result, ntfy, async () => {
    entrants.push(await enter(await startNtfy({ shape: toEveryone('empty', 0, 0), inboxes: [] })));
  });
  compare(result, 'live delivery', entrants);
}

/** @param {Result} result */
export async function mixed(result) {
  const shape = SHAPES.office();
  const belfry = await serveShape(shape, 'write');
  const users = someUsers(shape, shape.users);
  const news = times(10_000, (index) => shape.count + 1 + index);
  // Without their own times, they arrive as the newest however often they are replayed.
  const undated = (/** @type {number} */ id) => shape.content(id).replace(/"time":"[^"]*",/, '');
  const writers = await startReplay(
    belfry,
    news.map((id) => belfry.request(publish(shape.to(id), undated(id)))),
  );
  for (const [name, read] of Object.entries({ counts, 'page 1': page })) {
    const requests = users.map((user) => belfry.request(read(user)));
    const alone = await measure(belfry, requests);
    const { result: beside, background } = await alongside(writers, () =>
      measure(belfry, requests),
    );
    const table = `Reads beside ${CONNECTIONS} publishers running flat out, on office`;
    result.row(table, { Read: `${name}, alone` }, figureCells(alone));
    result.row(
      table,
      { Read: `${name}, beside them` },
      {
        ...figureCells(beside),
        'Publishes a second': perSecond(background.requests / background.seconds),
      },
    );
    result.atMost(`p99 of ${name} beside writers, against alone`, ratio(beside.p99 / alone.p99), 3);
  }
}
