// @ts-check
// Durable writes, beside the peers. Each is checked by reading its effect back.
import { strictEqual } from 'node:assert';

import {
  EVERYONE,
  counts,
  markAll,
  markOne,
  publish as publishCall,
  publishTo,
} from '../lib/calls.js';
import { times } from '../lib/lists.js';
import { scaled, settings } from '../lib/settings.js';
import { ntfy } from '../peers/ntfy.js';
import { postgres } from '../peers/postgres.js';
import { redis } from '../peers/redis.js';
import { content } from '../shapes/content.js';
import { entries } from '../shapes/model.js';
import { draws } from '../shapes/random.js';
import { SHAPES, someUsers, toEveryone } from '../shapes/shapes.js';
import { runContest } from './contest.js';

/**
 * @typedef {import("../report/results.js").Result} Result
 * @typedef {NonNullable<import("./contest.js").Operation["check"]>} Check
 */

/**
 * Checks what the writes leave of the first caller's unread count.
 * @param {(before: number, requests: number) => number} expected
 * @returns {Check}
 */
const unreadBecomes = (expected) => async (system, calls) => {
  const unread = async () => Number(await system.ask?.(counts(calls[0].user ?? 0)));
  const before = await unread();
  return async ({ requests }) =>
    strictEqual(await unread(), expected(before, requests), `${system.name} lost a write`);
};

/** @type {Check} */
async function allAreHeld(system, calls) {
  const held = async () => Number(await system.held?.(calls[0].user ?? 0));
  const before = await held();
  return async ({ requests }) =>
    strictEqual(
      (await held()) - before,
      Math.ceil(requests / calls.length),
      `${system.name} lost a publish`,
    );
}

/** The default of --change-log, and some. From then on Belfry trims its log as it goes. */
const PAST_A_FULL_LOG = 1_020_000;

/** @param {Result} result */
export function publish(result) {
  const shape = toEveryone('empty', 0, scaled(10_000, 500));
  const common = {
    calls: someUsers(shape, shape.users).map((user) => publishTo(user, content(user))),
    plan: { samples: 3 }, // the gap to Valkey is no larger than one sample's noise
    check: allAreHeld,
  };
  const valkey = { peer: redis, target: 2 };
  return runContest(result, {
    shape,
    writes: true,
    operations: async () => [
      {
        ...common,
        name: 'publish',
        rivals: [valkey, { peer: postgres }, { peer: ntfy, calls: 200 }],
      },
      {
        ...common,
        name: 'publish, change log full',
        warming: scaled(PAST_A_FULL_LOG),
        rivals: [valkey, { peer: postgres }],
      },
    ],
  });
}

/** @param {Result} result */
export function mark(result) {
  const shape = SHAPES.broadcast();
  const draw = draws('marked');
  const idOf = (/** @type {number} */ user) => 1 + draw(user, shape.count);
  const operation = {
    name: 'mark one',
    calls: someUsers(shape, shape.users / 4).map((user) => markOne(user, idOf(user))),
    plan: { once: true },
    check: unreadBecomes((before) => before - 1),
    rivals: [{ peer: postgres, target: 4 }, { peer: redis }],
  };
  return runContest(result, {
    shape,
    writes: true,
    fanOut: (user) => [{ id: idOf(user), read: false }],
    operations: async () => [operation],
  });
}

/** @param {Result} result */
export function broadcast(result) {
  const shape = toEveryone('empty', 0, scaled(100_000, 1000));
  const name = `broadcast to ${shape.users.toLocaleString('en')}`;
  const common = {
    calls: [publishCall(EVERYONE, content(1))],
    check: unreadBecomes((before, requests) => before + requests),
  };
  const rivals = [postgres, redis].map((peer) => ({ peer, target: 500 }));
  return runContest(result, {
    shape,
    writes: true,
    registered: true,
    operations: async () => [
      { ...common, name: `${name}, one at a time`, plan: { connections: 1 }, rivals },
      { ...common, name, rivals: rivals.map((rival) => ({ ...rival, connections: 2 })) },
    ],
  });
}

/** @param {Result} result */
export function markEverything(result) {
  // This shape's notifications go to everyone, and only its first user has read any.
  const shape = SHAPES.zebra();
  const unread = [...entries(shape, 1)];
  const name = `mark all of ${shape.count.toLocaleString('en')}`;
  const check = unreadBecomes(() => 0);
  const [alone, together] = [600, scaled(60_000, 3000)];
  return runContest(result, {
    shape,
    writes: true,
    fanOut: () => unread,
    operations: async () => [
      {
        name: `${name}, one at a time`,
        calls: times(alone, (index) => markAll(1 + index)),
        plan: { once: true, connections: 1 },
        check,
        rivals: [{ peer: postgres, target: 100 }, { peer: redis }].map((rival) => ({
          ...rival,
          calls: settings.samples,
        })),
      },
      {
        name,
        calls: times(together, (index) => markAll(1 + alone + index)),
        plan: { once: true },
        check,
        rivals: [{ peer: postgres, target: 100, calls: 2 * settings.samples, connections: 2 }],
      },
    ],
  });
}
