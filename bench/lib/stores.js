// @ts-check
// Belfry's store of each shape: loaded once over HTTP, kept under build/, and copied for each use.
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { startBelfry } from './belfry.js';
import { addressed, userId } from './calls.js';
import { sendAll } from './driver.js';
import { chunks, each } from './lists.js';
import { flushDisk, run } from './programs.js';
import { scoped, scratch } from './scope.js';
import { WORK, settings } from './settings.js';

/**
 * @typedef {import("../shapes/shapes.js").Shape} Shape
 * @typedef {import("./belfry.js").Belfry} Belfry
 */

const BATCH = 5000;

/** @type {Set<string>} */
const loadedInThisRun = new Set();

/**
 * Posts items in order, making each batch while the server takes the one before.
 * @param {Belfry} belfry
 * @param {string} path
 * @param {string} field
 * @param {Iterable<string>} items
 */
async function postAll(belfry, path, field, items) {
  let posted = Promise.resolve('');
  for (const batch of chunks(items, BATCH)) {
    const body = Buffer.from(`{"${field}":[${batch.join(',')}]}`);
    await posted;
    const { sent, answered } = belfry.send('POST', path, body);
    posted = answered;
    await sent;
  }
  await posted;
}

/**
 * @param {Shape} shape
 * @param {number} first
 * @param {number} last
 */
export function notifications(shape, first = 1, last = shape.count) {
  return each(first, last, (id) => addressed(shape.to(id), shape.content(id)));
}

/**
 * @param {Belfry} belfry
 * @param {Iterable<string>} items
 */
export function publishAll(belfry, items) {
  return postAll(belfry, '/v1/notifications/batch', 'notifications', items);
}

/** @param {Shape} shape */
function* marks({ users, readRanges }) {
  for (let user = 0; readRanges && user < users; user++) {
    /** @param {object} which */
    const mark = (which) => JSON.stringify({ user: userId(user), set: { read: true }, ...which });
    const ids = [];
    for (const [first, last] of readRanges(user)) {
      if (first === last) {
        ids.push(first);
      } else {
        yield mark(first === 1 ? { all: true, through: last } : { range: [first, last] });
      }
    }
    for (const some of chunks(ids, BATCH)) {
      yield mark({ ids: some });
    }
  }
}

/**
 * @param {Belfry} belfry with an empty store
 * @param {Shape} shape
 */
export async function load(belfry, shape) {
  const { labels, retracted } = shape;
  if (labels) {
    const user = (/** @type {number} */ n) => JSON.stringify({ id: userId(n), labels: labels(n) });
    await postAll(belfry, '/v1/users', 'users', each(0, shape.users - 1, user));
  }
  await publishAll(belfry, notifications(shape));
  if (retracted) {
    await sendAll(
      belfry,
      retracted.map((id) => belfry.request({ kind: 'retract', id })),
    );
  }
  await postAll(belfry, '/v1/marks', 'marks', marks(shape));
}

/**
 * The kept store of a shape, which is loaded now if need be. Nothing may write to it.
 * @param {Shape} shape
 * @returns {Promise<{directory: string, loadSeconds: number}>}
 */
export async function keptStore(shape) {
  const name = [shape.name, shape.count, shape.users, settings.seed].join('-');
  const directory = join(WORK, 'stores', name);
  const receipt = `${directory}.json`;
  if (!existsSync(receipt) || (settings.fresh && !loadedInThisRun.has(name))) {
    for (const path of [receipt, directory]) {
      rmSync(path, { recursive: true, force: true });
    }
    mkdirSync(directory, { recursive: true });
    const start = performance.now();
    await scoped(async () => load(await startBelfry({ directory }), shape));
    writeFileSync(receipt, JSON.stringify({ loadSeconds: (performance.now() - start) / 1000 }));
    loadedInThisRun.add(name);
  }
  return { directory, ...JSON.parse(readFileSync(receipt, 'utf8')) };
}

/**
 * A copy of a shape's store, until the scope ends.
 * @param {Shape} shape
 */
export async function copyOfStore(shape) {
  const { directory } = await keptStore(shape);
  const copy = join(scratch(), 'store');
  await run('cp', ['--archive', directory, copy]);
  await flushDisk();
  return copy;
}

/**
 * A server on a shape's store, until the scope ends. Reading alone needs no copy.
 * @param {Shape} shape
 * @param {"read" | "write"} use
 */
export async function serveShape(shape, use) {
  const directory = use === 'read' ? (await keptStore(shape)).directory : await copyOfStore(shape);
  return startBelfry({ directory });
}
