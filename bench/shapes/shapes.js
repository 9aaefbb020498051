// @ts-check
// The shapes of data that every section uses. Notifications have ids from 1, users numbers from 0.
import { EVERYONE, only, userId } from '../lib/calls.js';
import { each, times } from '../lib/lists.js';
import { scaled } from '../lib/settings.js';
import { content, steadyTimeMs } from './content.js';
import { office } from './office.js';
import { dice, distinct, draws } from './random.js';

/**
 * @typedef {object} Shape
 * @property {string} name
 * @property {number} count notifications
 * @property {number} users
 * @property {(id: number) => string} to the audience, as JSON
 * @property {(id: number) => string} content
 * @property {(user: number) => Iterable<number>} inbox what a user sees, newest first
 * @property {boolean} [named] whether each audience names one user
 * @property {(user: number) => string[]} [labels] without this, users are not registered
 * @property {(user: number) => number[][]} [readRanges] first and last ids, rising
 * @property {number[]} [retracted]
 */

const PROJECTS_A_USER = 200;
const TAGS = ['comment', 'mention', 'billing'];

/** @param {number} count */
const newestFirst = (count) => each(0, count - 1, (index) => count - index);

/** @type {(name: string, count: number, users: number) => Shape} */
export const toEveryone = (name, count, users) => ({
  name,
  count,
  users,
  labels: () => [],
  to: () => EVERYONE,
  content,
  inbox: () => newestFirst(count),
});

/**
 * @param {number} count
 * @param {number} users
 * @returns {Shape}
 */
export function direct(count, users) {
  const recipient = draws('recipient');
  /** @type {{newest: Uint32Array, older: Uint32Array} | undefined} */
  let chains;

  function chainByRecipient() {
    const newest = new Uint32Array(users);
    const older = new Uint32Array(count + 1);
    for (let id = 1; id <= count; id++) {
      older[id] = newest[recipient(id, users)];
      newest[recipient(id, users)] = id;
    }
    return { newest, older };
  }

  return {
    name: 'direct',
    count,
    users,
    named: true,
    to: (id) => only(recipient(id, users)),
    content: (id) => content(id, TAGS[id % TAGS.length]),
    *inbox(user) {
      chains ??= chainByRecipient();
      for (let id = chains.newest[user]; id > 0; id = chains.older[id]) {
        yield id;
      }
    },
  };
}

/**
 * @param {number} count
 * @param {number} users
 * @param {number} labels
 * @returns {Shape}
 */
function projects(count, users, labels) {
  const project = draws('project');
  const author = draws('author');
  /** @param {number} user */
  const projectsOf = (user) => distinct(dice(`projects ${user}`), PROJECTS_A_USER, labels);

  /** @type {number[][]} */
  const members = times(labels, () => []);
  for (let user = 0; user < users; user++) {
    for (const held of projectsOf(user)) {
      members[held].push(user);
    }
  }

  /** @param {number} id */
  function authorOf(id) {
    const candidates = members[project(id, labels)];
    return candidates[author(id, candidates.length)] ?? 0;
  }

  return {
    name: 'projects',
    count,
    users,
    named: true,
    labels: (user) => projectsOf(user).map((held) => `project:${held}`),
    to: (id) => `{"match":"project:${project(id, labels)}","except":["${userId(authorOf(id))}"]}`,
    content: (id) => content(id, TAGS[id % TAGS.length]),
    *inbox(user) {
      const held = new Set(projectsOf(user));
      for (const id of newestFirst(count)) {
        if (held.has(project(id, labels)) && authorOf(id) !== user) {
          yield id;
        }
      }
    },
  };
}

/**
 * @param {number} count
 * @returns {Shape}
 */
function history(count) {
  const date = draws('date');
  const fate = draws('fate');
  const timeMs = (/** @type {number} */ id) => steadyTimeMs(date(id, count));
  const ids = times(count, (index) => index + 1);
  return {
    name: 'history',
    count,
    users: 1,
    named: true,
    to: () => only(0),
    content: (id) => content(id, 'trade', timeMs(id)),
    retracted: ids.filter((id) => fate(id, 10) === 0),
    readRanges: () => [[count >> 2, (count >> 2) + (count >> 1)]],
    inbox: () =>
      ids
        .filter((id) => fate(id, 10) > 0)
        .map((id) => [timeMs(id), id])
        .sort((a, b) => b[0] - a[0] || b[1] - a[1])
        .map(([, id]) => id),
  };
}

/** @type {(count: number) => Shape} */
const zebra = (count) => ({
  ...toEveryone('zebra', count, 1),
  readRanges: (user) => times(user === 0 ? count >> 1 : 0, (n) => [2 * n + 1, 2 * n + 1]),
});

/** The six shapes at the scale of this run, and `small`, which the others are held against. */
export const SHAPES = {
  small: () => toEveryone('small', 1000, 10),
  office: () => office(scaled(1e6, 10_000), scaled(10_000, 500)),
  broadcast: () => toEveryone('broadcast', scaled(10_000, 200), scaled(1e6, 1000)),
  direct: () => direct(scaled(5e6, 10_000), scaled(250_000, 500)),
  projects: () => projects(scaled(1e6, 10_000), scaled(10_000, 100), scaled(50_000, 1000)),
  history: () => history(scaled(1e6, 1000)),
  zebra: () => zebra(scaled(100_000, 1000)),
};

/**
 * Up to `count` different users of a shape, in random order.
 * @param {Shape} shape
 * @param {number} count
 */
export function someUsers(shape, count) {
  return distinct(dice('users'), count, shape.users);
}
