// @ts-check
// The calls whose cost is measured on each shape, in the order in which they are made.
import { PAGE_ITEMS, counts, mark, markAll, markOne, page, publish } from '../lib/calls.js';
import { chunks, times } from '../lib/lists.js';
import { scaled } from '../lib/settings.js';
import { FIRST_TIME_MS, content, steadyTimeMs } from '../shapes/content.js';
import { draws } from '../shapes/random.js';
import { someUsers } from '../shapes/shapes.js';

/**
 * @typedef {import("../lib/calls.js").Call} Call
 * @typedef {import("../lib/belfry.js").Belfry} Belfry
 * @typedef {import("../shapes/shapes.js").Shape} Shape
 *
 * @typedef {object} Step
 * @property {string} name
 * @property {Call[]} calls
 * @property {boolean} [once] made once each, one at a time: cold reads, and writes
 */

const GROUP = 45;
const DEEP_USERS = 8;
const DEEPEST_PAGE = 1000;

/**
 * Page 1,000 of each user, or their last full page if they have fewer.
 * @param {Belfry} belfry
 * @param {number[]} users
 * @param {boolean} unread
 */
async function deepPages(belfry, users, unread) {
  const calls = [];
  for (const user of users) {
    const items = (await belfry.json(counts(user)))[unread ? 'unread' : 'total'];
    const number = Math.max(1, Math.min(DEEPEST_PAGE, Math.floor(items / PAGE_ITEMS)));
    calls.push(page(user, { unread, page: number }));
  }
  return calls;
}

/**
 * @param {Belfry} belfry
 * @param {number[]} users
 */
async function firstPages(belfry, users) {
  const pages = [];
  for (const user of users) {
    const { items, next } = await belfry.json(page(user, { unread: true }));
    /** @type {number[]} */
    const ids = items.map((/** @type {{id: number}} */ item) => item.id);
    pages.push({ user, ids, after: next ?? undefined });
  }
  return pages;
}

/**
 * Asks a server that is not the one to be timed, which would no longer be cold.
 * @param {Belfry} belfry
 * @param {Shape} shape
 * @returns {Promise<Step[]>}
 */
export async function readSteps(belfry, shape) {
  const users = someUsers(shape, scaled(10_000, 200));
  const [first, second = first, third = first] = chunks(users, GROUP);
  const few = first.slice(0, DEEP_USERS);
  const following = (await firstPages(belfry, first)).map(({ user, after }) =>
    page(user, { unread: true, after }),
  );
  return [
    { name: 'counts, cold', calls: first.map(counts), once: true },
    { name: 'page 1, cold', calls: second.map((user) => page(user)), once: true },
    { name: 'deep page, cold', calls: await deepPages(belfry, third, false), once: true },
    { name: 'counts', calls: users.map(counts) },
    { name: 'page 1', calls: users.map((user) => page(user)) },
    { name: 'page 1, unread', calls: users.map((user) => page(user, { unread: true })) },
    { name: 'page after, unread', calls: following },
    { name: 'deep page', calls: await deepPages(belfry, few, false) },
    { name: 'deep page, unread', calls: await deepPages(belfry, few, true) },
    { name: 'empty poll', calls: await belfry.emptyPolls(users.slice(0, 1000)) },
  ];
}

/**
 * @param {Belfry} belfry
 * @param {Shape} shape
 * @returns {Promise<Step[]>}
 */
export async function writeSteps(belfry, shape) {
  const users = someUsers(shape, GROUP);
  const draw = draws('written');
  const each = Math.ceil(GROUP / users.length);
  const pages = await firstPages(belfry, users);
  const unread = pages.flatMap(({ user, ids }) => ids.slice(0, each).map((id) => ({ user, id })));
  const quarter = [shape.count >> 3, (shape.count >> 3) + (shape.count >> 2)];
  const body = JSON.stringify({ add_labels: ['permission:0', 'project:0'] });

  /** @param {(id: number) => number} timeMs */
  const publishes = (timeMs) =>
    times(10 * GROUP, (index) => shape.count + 1 + index).map((id) =>
      publish(shape.to(id), content(id, 'news', timeMs(id))),
    );

  /** @type {Record<string, Call[]>} */
  const steps = {
    publish: publishes(steadyTimeMs),
    'publish, back-dated': publishes((id) => FIRST_TIME_MS + 1000 * draw(id, shape.count)),
    'counts, after those': users.map(counts),
    'mark one': unread.map(({ user, id }) => markOne(user, id)),
    'mark a quarter, by range': users.map((user) => mark(user, { range: quarter })),
    retract: [...new Set(unread.map(({ id }) => id))].map((id) => ({ kind: 'retract', id })),
    'change labels': users.map((user) => ({ kind: 'relabel', user, body })),
    'counts, after that': users.map(counts),
    'mark all': users.map(markAll),
  };
  return Object.entries(steps).map(([name, calls]) => ({ name, calls, once: true }));
}
