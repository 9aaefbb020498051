// The writes that fill the sample of a stored format, and the requests that verify it.

import assert from 'node:assert/strict';

import { until } from '../../support/wait.js';

const USERS = ['ann', 'bob', 'çy/@', 'erased', 'stranger'];
const TENANTS = [undefined, 'acme', 'closed'];
const KEYED = {
  to: { everyone: true, except: ['bob', 'erased'] },
  title: 'Keyed ✓',
  body: 'A "quoted"\nbody',
  url: '/news/1',
  data: { price: 19.9, list: [null, true, { deep: 'é' }] },
  tags: ['news', 'bills'],
  time: '1969-07-20T20:17:40.123Z',
  expires_at: '2999-01-01T00:00:00Z',
  key: 'keyed',
};
const AUDIENCES = [
  { everyone: true },
  { everyone: true, freeze: true },
  { users: ['ann', 'erased'] },
  { users: [] },
  { users: ['ann', 'bob'], match: 'red' },
  { match: { all: ['red', { any: ['blue', { not: 'green' }] }] }, except: ['çy/@'] },
  { match: 'blue', freeze: true, except: ['ann'] },
];

/** Every kind of write but erasing a tenant. `round` keeps keys apart. */
async function writeEverything(admin, round) {
  const users = [
    { id: 'ann', labels: ['red', 'blue'] },
    { id: 'bob', labels: ['red'], since: '2000-01-01T00:00:00Z' },
    { id: 'çy/@', labels: ['blue', 'red'] },
    { id: 'erased', labels: ['blue'] },
  ];
  await admin.post('/v1/users', { users });
  const notification = (to, i) => ({ to, title: `${round}.${i}`, tags: i % 2 ? ['news'] : [] });
  const ids = await admin.publishAll(AUDIENCES.map(notification));
  const gone = await admin.publish({ to: { everyone: true }, title: 'Gone', key: `gone-${round}` });
  await admin.retract(gone);
  await admin.edit(ids[0], { title: 'Edited', data: { round } });
  await admin.mark('ann', { set: { read: true }, ids: [ids[0], ids[5]] });
  await admin.mark('ann', { set: { deleted: true }, ids: [ids[2]] });
  await admin.mark('bob', { set: { archived: true }, range: [ids[1], ids[4]] });
  await admin.mark('çy/@', { set: { seen: true }, all: true, tags: ['news'] });
  await admin.mute('çy/@', round === 1 ? ['news'] : ['bills']);
  await admin.putUser('ann', { labels: ['green'] });
  await admin.post('/v1/marks', {
    marks: [{ user: 'ann', set: { archived: true }, ids: [ids[4]], hidden: true }],
  });
  await admin.delete('/v1/users/erased');
}

/** The first round ends up folded and trimmed, and the second stays in the change log. The last
 * writes, too soon after a restart for a checkpoint, stay in the write-ahead log. */
export async function fill(server, beforeSecondRound = async () => {}) {
  const { admin } = server;
  const cursors = { trimmed: await admin.cursor('ann') };
  await admin.publish(KEYED);
  await admin.inTenant('acme').publish({ ...KEYED, body: 'Longer than a page. '.repeat(220) });
  await admin.inTenant('closed').publish(KEYED);
  await writeEverything(admin, 1);
  await until(async () => (await admin.get('/v1/stats')).changes_kept <= 3, 'trimming');
  await beforeSecondRound();
  await server.restart({ flags: [] });
  await writeEverything(admin, 2);
  await admin.delete('/v1/tenants/closed');
  await server.restart();
  cursors.kept = await admin.cursor('bob');
  const ids = await admin.publishAll([0, 1].map(() => ({ to: { everyone: true }, title: 'Last' })));
  await admin.edit(ids[0], { url: '/edited' });
  await admin.retract(ids[1]);
  await admin.mark('bob', { set: { read: true }, all: true });
  return cursors;
}

/** The writes among them show the keys' fingerprints, hidden flags and the counter of ids. */
function questions(cursors) {
  const routes = USERS.map((user) => `/v1/users/${encodeURIComponent(user)}`);
  const inbox = (route) => ['GET', `${route}/inbox?archived=any`];
  return [
    ...TENANTS.map((name) => ['GET', `/v1/notifications${name ? `?tenant=${name}` : ''}`]),
    ...routes.flatMap((route) => [['GET', route], ['GET', `${route}/counts`], inbox(route)]),
    ...Object.values(cursors).map((cursor) => ['GET', `/v1/users/bob/changes?cursor=${cursor}`]),
    ['GET', '/v1/users'],
    ['POST', '/v1/notifications', KEYED],
    ['POST', '/v1/notifications', { ...KEYED, title: 'Other' }],
    ['PUT', '/v1/users/ann', { labels: ['red', 'blue'] }],
    inbox(routes[0]),
    ['POST', '/v1/notifications', { to: { match: 'red' }, title: 'New' }],
    ['GET', `${routes[0]}/counts`],
  ];
}

/** Sends the requests, and returns them with their responses as JSON without unstable fields. */
export async function recordExchanges(admin, cursors) {
  const exchanges = [];
  for (const [method, route, body] of questions(cursors)) {
    const { status, body: answer } = await admin.request(method, route, { body });
    exchanges.push({ method, route, body, status, answer });
  }
  const omitUnstable = (key, value) =>
    ['cursor', 'state_bytes', 'message'].includes(key) ? undefined : value;
  return JSON.stringify(exchanges, omitUnstable);
}

/** `value` without the fields that `model` lacks, since a later release may add some. */
function shapedLike(model, value) {
  if (Array.isArray(value)) {
    return value.map((item, i) => shapedLike(model?.[i], item));
  }
  if (!(model instanceof Object && value instanceof Object)) {
    return value;
  }
  return Object.fromEntries(
    Object.keys(model).map((key) => [key, shapedLike(model[key], value[key])]),
  );
}

/** Repeats the requests in the JSON of `recordExchanges`, and asserts the same responses. */
export async function assertExchanges(admin, json) {
  for (const { method, route, body, status, answer } of JSON.parse(json)) {
    const actual = await admin.request(method, route, { body });
    assert.deepEqual(
      [route, actual.status, shapedLike(answer, actual.body)],
      [route, status, answer],
    );
  }
}
