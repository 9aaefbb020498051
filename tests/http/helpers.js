// Small builders and assertions that the HTTP tests share.

import assert from 'node:assert/strict';

import { until } from '../support/wait.js';

export const KIB = 1024;
export const MIB = 1024 * KIB;

/** A valid notification, to everyone unless `fields` say otherwise. */
export const note = (fields) => ({ to: { everyone: true }, title: 'Hello', ...fields });

/** `count` notifications; `fieldsOf` gets each one's index. */
export const notes = (count, fieldsOf = () => ({})) =>
  Array.from({ length: count }, (_, index) => note(fieldsOf(index)));

export const names = (count, prefix) => Array.from({ length: count }, (_, i) => `${prefix}${i}`);

/** Midnight of the nth day after 2020 began, as Belfry writes times. */
export const day = (n) => new Date(Date.UTC(2020, 0, 1 + n)).toISOString();

export const fromNow = (ms) => new Date(Date.now() + ms).toISOString();

export const idsOf = (items) => items.map((item) => item.id);

export const sorted = (values) => [...values].sort((a, b) => (a < b ? -1 : Number(a > b)));

/** Returns a function that gives whole numbers below its argument, the same ones on every run. */
export function seededRandom(seed) {
  let state = seed;
  return (bound) => {
    state = (state * 48271) % 2147483647;
    return state % bound;
  };
}

const CODES = {
  400: 'invalid',
  401: 'unauthorized',
  403: 'forbidden',
  404: 'not_found',
  405: 'method_not_allowed',
  409: 'conflict',
  410: 'resync',
  413: 'too_large',
  429: 'too_many_streams',
  431: 'too_large',
  503: 'overloaded',
};

/** Asserts that a request is refused with `status`, its code, and a message that matches. */
export async function refused(request, status, pattern = /./) {
  const answer = await request;
  assert.equal(answer.status, status, `expected ${status}, got ${answer.text.slice(0, 300)}`);
  assert.equal(answer.body.error.code, CODES[status]);
  assert.match(answer.body.error.message, pattern);
  return answer;
}

/** Asserts that a user sees exactly these ids, in the list and in the counts. */
export async function sees(api, user, ids) {
  assert.deepEqual(sorted(await api.ids(user)), sorted(ids), `the inbox of ${user}`);
  assert.equal((await api.counts(user)).total, ids.length, `the total of ${user}`);
}

/** The names of the flags that are set on an item, such as "read seen". */
export async function flagsOf(api, user, id) {
  const item = await api.get(`/v1/users/${user}/inbox/${id}`);
  return ['read', 'seen', 'archived'].filter((flag) => item[flag]).join(' ');
}

/** Waits until exactly `count` polls and streams are waiting for changes. */
export function untilWatching(server, count, limitMs) {
  return until(
    async () => {
      const stats = await Promise.all(server.nodes.map((node) => node.admin.get('/v1/stats')));
      return stats.reduce((sum, { watches }) => sum + watches, 0) === count;
    },
    `${count} waiting clients`,
    limitMs,
  );
}
