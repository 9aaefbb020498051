// @ts-check
// Every route and command that the other sections leave out, in an order in which each can run.
import { join } from 'node:path';

import { userPath } from '../lib/belfry.js';
import { EVERYONE, addressed, mark, page, userId } from '../lib/calls.js';
import { chunks, times } from '../lib/lists.js';
import { notifications } from '../lib/stores.js';
import { content, steadyTimeMs } from '../shapes/content.js';

/**
 * @typedef {object} Setting A store of the office shape, which gains a tenant with many users.
 * @property {import("../lib/belfry.js").Belfry} belfry
 * @property {import("../shapes/shapes.js").Shape} shape
 * @property {number} crowd how many users that tenant has
 * @property {number} tenants
 * @property {import('../lib/calls.js').Call[]} polls from before any step
 * @property {string} folder for what the commands write
 *
 * @typedef {object} Step
 * @property {string} name
 * @property {"fixed" | "linear"} job how the work that it asks for grows with the data
 * @property {string[]} [requests]
 * @property {number} [connections] default 1
 * @property {string[]} [command]
 */

/** Steps on one user are repeated for this many. */
const REPEATS = 5;
const BULK_ITEMS = 10_000;

/** @type {(job: Step["job"]) => (name: string, requests: string[]) => Step} */
const step = (job) => (name, requests) => ({ name, job, requests });
const fixed = step('fixed');
const linear = step('linear');

/** @param {Setting} setting */
function helpers({ belfry, shape }) {
  let nextUser = 0;
  /** @type {(method: string, path: string, body?: object) => string} */
  const admin = (method, path, body) =>
    belfry.adminRequest(method, path, body && JSON.stringify(body));
  return {
    admin,
    /** Users whom nothing has asked for yet. */
    cold: () => times(REPEATS, () => nextUser++),
    /** Notifications from all over the store. */
    ids: (offset = 0) =>
      times(REPEATS, (index) => 1 + offset + index * Math.floor(shape.count / REPEATS)),
  };
}

/** @typedef {ReturnType<typeof helpers>} Helpers */

/** @type {(setting: Setting, helpers: Helpers) => Step[]} */
function userReads({ belfry, shape }, { admin, cold }) {
  /** @type {(users: number[], path: string) => string[]} */
  const get = (users, path) => users.map((user) => admin('GET', userPath(user) + path));
  const [from, until] = [0.3, 0.6].map((part) =>
    new Date(steadyTimeMs(shape.count * part)).toISOString(),
  );
  const filters = {
    'a tag': 'tag=billing',
    dates: `from=${from}&until=${until}`,
    'read items': 'status=read',
    'archived items': 'archived=true',
    'oldest first': 'order=asc',
    'a tag and dates, page 3': `tag=actions&from=${from}&until=${until}&page=3`,
  };
  const warm = cold();
  /** @param {number} user */
  const newest = (user) => shape.inbox(user)[Symbol.iterator]().next().value;
  return [
    linear('counts, cold user', get(warm, '/counts')),
    linear(
      'page 1, cold user',
      cold().map((user) => belfry.request(page(user))),
    ),
    ...Object.entries(filters).flatMap(([name, query]) => [
      linear(`page of ${name}, first time`, get(warm, `/inbox?${query}`)),
      fixed(`page of ${name}, again`, get(warm, `/inbox?${query}`)),
    ]),
    fixed('page of 1,000 items', get(warm, '/inbox?limit=1000')),
    fixed(
      'one item',
      warm.flatMap((user) => get([user], `/inbox/${newest(user)}`)),
    ),
    fixed('explain', get(warm, '/explain/1')),
    fixed('read a user', get(warm, '')),
    fixed('read mutes', get(warm, '/mutes')),
    fixed(
      'make a token',
      warm.map((user) => admin('POST', `${userPath(user)}/tokens`, {})),
    ),
  ];
}

/** @type {(setting: Setting, helpers: Helpers) => Step[]} */
function userWrites({ belfry, shape }, { admin, cold, ids }) {
  /** @type {(name: string, method: string, path: string, body: object) => Step[]} */
  const changeThenCount = (name, method, path, body) => {
    const users = cold();
    return [
      fixed(
        name,
        users.map((user) => admin(method, userPath(user) + path, body)),
      ),
      linear(
        `${name}: next counts`,
        users.map((user) => admin('GET', `${userPath(user)}/counts`)),
      ),
    ];
  };
  /** @param {object} which */
  const marks = (which) => cold().map((user) => belfry.request(mark(user, which)));
  const since = new Date(steadyTimeMs(shape.count / 2)).toISOString();
  const many = times(BULK_ITEMS, (index) => 1 + Math.floor((index * shape.count) / BULK_ITEMS));
  const bulk = cold().flatMap((user) =>
    many
      .slice(0, BULK_ITEMS / REPEATS)
      .map((id) => ({ user: userId(user), set: { archived: true }, ids: [id] })),
  );
  return [
    ...changeThenCount('replace labels', 'PUT', '', {
      labels: ['type:0', 'permission:1', 'grant:1'],
    }),
    ...changeThenCount('add a label', 'PATCH', '', {
      add_labels: ['permission:2', 'permission:3'],
    }),
    ...changeThenCount('set since', 'PUT', '', { since }),
    ...changeThenCount('mute a tag', 'PUT', '/mutes', { muted: ['actions'] }),
    linear('mark all of a tag', marks({ all: true, tags: ['billing'] })),
    linear('archive a range', marks({ set: { archived: true }, range: [1, shape.count >> 1] })),
    linear('delete all', marks({ set: { deleted: true }, all: true, through: shape.count })),
    linear('mark 10,000 ids', marks({ set: { read: false }, ids: many })),
    fixed('10,000 marks in bulk', [admin('POST', '/v1/marks', { marks: bulk })]),
    fixed(
      'erase a user',
      cold().map((user) => admin('DELETE', userPath(user))),
    ),
    fixed(
      'edit',
      ids(1).map((id) => admin('PATCH', `/v1/notifications/${id}`, { title: 'Edited' })),
    ),
    fixed(
      'retract',
      ids(2).map((id) => admin('DELETE', `/v1/notifications/${id}`)),
    ),
  ];
}

/** @type {(setting: Setting) => Step[]} */
function arrivals({ belfry, shape, polls }) {
  const batch = `{"notifications":[${[...notifications(shape, shape.count + 1, shape.count + BULK_ITEMS)]}]}`;
  return [
    fixed('publish a batch of 10,000', [
      belfry.adminRequest('POST', '/v1/notifications/batch', batch),
    ]),
    fixed(
      'the next 100 changes',
      polls.map((poll) => belfry.request(poll)),
    ),
  ];
}

/** @type {(setting: Setting, helpers: Helpers) => Step[]} */
function adminReads({ shape }, { admin, ids }) {
  /** @param {string} path */
  const get = (path) => times(REPEATS, () => admin('GET', path));
  /** @param {string} path */
  const ofEach = (path) => ids().map((id) => admin('GET', `/v1/notifications/${id}${path}`));
  return [
    fixed('read a notification', ofEach('')),
    linear('list its readers', ofEach('/readers')),
    fixed('list notifications', get(`/v1/notifications?after=${shape.count >> 1}`)),
    ...['/v1/stats', '/metrics', '/healthz', '/openapi.json', '/belfry.js'].map((path) =>
      fixed(`GET ${path}`, get(path)),
    ),
  ];
}

/** @type {(setting: Setting, helpers: Helpers) => Step[]} */
function crowdSteps({ belfry, crowd }, { admin }) {
  const tenant = '?tenant=crowd';
  const names = times(crowd, userId);
  const byKey = (/** @type {string} */ key) => `/v1/notifications/by-key/${key}${tenant}`;
  /** @type {(key: string, to: object) => string} */
  const replace = (key, to) =>
    belfry.adminRequest('PUT', byKey(key), addressed(JSON.stringify(to), content(1)));
  const bulks = [...chunks(names, Math.min(BULK_ITEMS, crowd))].map((some) =>
    admin('POST', `/v1/users${tenant}`, { users: some.map((id) => ({ id, labels: ['member'] })) }),
  );
  const keys = times(BULK_ITEMS, (index) => `key-${index}`);
  const members = { match: 'member' };
  return [
    linear('register the crowd, each bulk', bulks),
    fixed(
      'list users',
      times(REPEATS, (index) =>
        admin('GET', `/v1/users${tenant}&after=${names[(crowd >> 1) + index]}`),
      ),
    ),
    linear('count the crowd', [admin('POST', `/v1/audience/count${tenant}`, { to: members })]),
    fixed(
      'replace by key',
      times(REPEATS, () => replace('banner', members)),
    ),
    fixed('resolve 10,000 keys', [admin('POST', `/v1/keys/resolve${tenant}`, { keys })]),
    linear('freeze over the crowd', [replace('frozen', { ...members, freeze: true })]),
    linear('publish to the crowd by name', [replace('listed', { users: names })]),
    linear('read that back', [admin('GET', byKey('listed'))]),
    linear('edit that', [admin('PATCH', byKey('listed'), { title: 'Edited' })]),
    linear(
      'erase a user of both lists',
      times(REPEATS, (user) => admin('DELETE', userPath(user) + tenant)),
    ),
    linear('retract that', [admin('DELETE', byKey('listed'))]),
    linear("erase the crowd's tenant", [admin('DELETE', `/v1/tenants/crowd`)]),
  ];
}

/** @type {(setting: Setting, helpers: Helpers) => Step[]} */
function tenantSteps({ belfry, tenants }, { admin }) {
  const body = addressed(EVERYONE, content(1));
  const firsts = times(tenants, (n) =>
    belfry.adminRequest('POST', `/v1/notifications?tenant=t${n}`, body),
  );
  return [
    { ...fixed('first publish in each tenant, 64 at a time', firsts), connections: 64 },
    fixed(
      'counts in one of them',
      times(REPEATS, (n) => admin('GET', `${userPath(0)}/counts?tenant=t${n}`)),
    ),
    fixed(
      'erase one of them',
      times(REPEATS, (n) => admin('DELETE', `/v1/tenants/t${n}`)),
    ),
  ];
}

/**
 * @param {Setting} setting
 * @returns {Step[]}
 */
function commands({ folder }) {
  const backup = join(folder, 'backup');
  /** @type {(job: Step["job"], ...command: string[]) => Step} */
  const run = (job, ...command) => ({ name: `belfry ${command[0]}`, job, command });
  return [
    run('fixed', 'publish', 'Hello', '--everyone'),
    run('linear', 'inbox', userId(0), '--page', '2'),
    run('linear', 'mark', userId(0), 'read', '--all'),
    run('fixed', 'user', 'show', userId(0)),
    run('fixed', 'token', userId(0)),
    run('fixed', 'stats'),
    run('linear', 'backup', backup),
    run('linear', 'check', '--data', backup),
    run('linear', 'export', join(folder, 'export')),
  ];
}

/** @param {Setting} setting */
export function wideSteps(setting) {
  const shared = helpers(setting);
  const groups = [userReads, userWrites, arrivals, adminReads, crowdSteps, tenantSteps, commands];
  return groups.flatMap((group) => group(setting, shared));
}
