// @ts-check
// Counts, polls and pages, beside the peers.
import { PAGE_ITEMS, counts, page } from '../lib/calls.js';
import { take, times } from '../lib/lists.js';
import { scoped } from '../lib/scope.js';
import { scaled } from '../lib/settings.js';
import { mariadb } from '../peers/mariadb.js';
import { mongodb } from '../peers/mongodb.js';
import { ntfy } from '../peers/ntfy.js';
import { postgres } from '../peers/postgres.js';
import { redis } from '../peers/redis.js';
import { entries } from '../shapes/model.js';
import { hasMarkedAll } from '../shapes/office.js';
import { SHAPES, someUsers } from '../shapes/shapes.js';
import { runContest } from './contest.js';

/** @typedef {import("../report/results.js").Result} Result */

const DEEP_USERS = 8;
const COLD_USERS = 60;

/** One for each core: enough to keep a server busy with requests of many milliseconds. */
const FEW = { connections: 2 };

/** @param {Result} result */
export function smallInbox(result) {
  const shape = SHAPES.direct();
  const users = someUsers(shape, scaled(10_000, 500));
  const ceiling = { target: 0.8 };
  const rivals = [{ peer: postgres, target: 3 }, { peer: redis }];
  return runContest(result, {
    shape,
    operations: async (belfry) => [
      { name: 'counts, 20 items', calls: users.map(counts), ceiling, rivals },
      {
        name: 'empty poll',
        calls: (await belfry.emptyPolls(users)).map((poll) => ({ ...poll, id: shape.count })),
        ceiling,
        rivals: [...rivals, { peer: ntfy, calls: scaled(64, 8) }],
      },
    ],
  });
}

/** @param {Result} result */
export function largeInbox(result) {
  const shape = SHAPES.broadcast();
  const operation = {
    name: `counts, ${shape.count.toLocaleString('en')} unread`,
    calls: someUsers(shape, scaled(10_000, 500)).map(counts),
    ceiling: { target: 0.8 },
    rivals: [
      { peer: postgres, target: 50, calls: 64 },
      { peer: redis, calls: 64 },
    ],
  };
  return runContest(result, { shape, operations: async () => [operation] });
}

const FIRST_PAGE_RIVALS = [
  { peer: postgres, target: 5 },
  { peer: redis, target: 2 },
];

/**
 * First pages where users have few notifications in common, so that no payload is at hand.
 * @param {Result} result
 */
export async function ownPage(result) {
  for (const shape of [SHAPES.direct(), SHAPES.projects()]) {
    const operation = {
      name: `page 1, ${shape.name}`,
      calls: someUsers(shape, scaled(10_000, 500)).map((user) => page(user)),
      rivals: FIRST_PAGE_RIVALS,
    };
    await scoped(() =>
      runContest(result, {
        shape,
        fanOut: (user) => take(entries(shape, user), PAGE_ITEMS),
        operations: async () => [operation],
      }),
    );
  }
}

/** @param {Result} result */
export function firstPage(result) {
  const shape = SHAPES.office();
  const users = someUsers(shape, shape.users);
  const rivals = FIRST_PAGE_RIVALS;
  /** @type {Map<number, import("../shapes/model.js").Entry[]>} */
  const firstPages = new Map();
  for (const user of users) {
    const newest = take(entries(shape, user), PAGE_ITEMS);
    const oldest = newest[newest.length - 1]?.id;
    const unread = take(entries(shape, user, true), PAGE_ITEMS);
    firstPages.set(user, [...newest, ...unread.filter(({ id }) => id < oldest)]);
  }
  return runContest(result, {
    shape,
    fanOut: (user) => firstPages.get(user) ?? [],
    operations: async () => [
      { name: 'page 1', calls: users.map((user) => page(user)), ceiling: {}, rivals },
      { name: 'page 1, unread', calls: users.map((user) => page(user, { unread: true })), rivals },
    ],
  });
}

/** @param {Result} result */
export function deepPage(result) {
  const shape = SHAPES.office();
  const number = scaled(1000, 2);
  const name = `page ${number.toLocaleString('en')}`;
  const typical = times(shape.users, (user) => user).filter(
    (user) => Math.abs(shape.share(user) - 0.15) < 0.05,
  );
  const warm = typical.filter((user) => !hasMarkedAll(user)).slice(0, DEEP_USERS);
  const cold = typical.filter(hasMarkedAll).slice(0, COLD_USERS);
  /** @param {number} user */
  const lastBefore = (user) => take(shape.inbox(user), (number - 1) * PAGE_ITEMS).pop();
  const rivals = [
    { peer: postgres, target: 100 },
    { peer: redis, target: 2 },
    { peer: mariadb, ...FEW },
  ];
  return runContest(result, {
    shape,
    operations: async () => [
      {
        name,
        calls: warm.map((user) => page(user, { page: number, id: lastBefore(user) })),
        rivals: [...rivals, { peer: mongodb, calls: 1, connections: 16 }],
      },
      {
        name: `${name}, unread`,
        calls: warm.map((user) => page(user, { page: number, unread: true })),
        rivals,
      },
      {
        name: `${name}, cold user`,
        calls: cold.map((user) => page(user, { page: number })),
        plan: { once: true, connections: 1 },
        rivals: [],
      },
      {
        name: 'counts, office',
        calls: warm.map(counts),
        rivals: [{ peer: postgres, ...FEW }, { peer: redis }, { peer: mariadb, ...FEW }],
      },
    ],
  });
}
