// @ts-check
// The right answers, worked out from a shape alone. Belfry and the peers are all held to them.
import { deepStrictEqual } from 'node:assert';

import { PAGE_ITEMS, itemText, pageOffset } from '../lib/calls.js';
import { take } from '../lib/lists.js';

/**
 * @typedef {import("./shapes.js").Shape} Shape
 * @typedef {import("../lib/calls.js").Call} Call
 * @typedef {{id: number, read: boolean}} Entry
 */

/**
 * @param {number[][]} ranges
 * @param {number} id
 */
function covers(ranges, id) {
  let low = 0;
  for (let high = ranges.length; low < high;) {
    const middle = (low + high) >> 1;
    if (ranges[middle][1] < id) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low < ranges.length && ranges[low][0] <= id;
}

/**
 * A user's inbox, newest first.
 * @param {Shape} shape
 * @param {number} user
 * @returns {Generator<Entry>}
 */
export function* entries(shape, user, unreadOnly = false) {
  const ranges = shape.readRanges?.(user) ?? [];
  for (const id of shape.inbox(user)) {
    const read = covers(ranges, id);
    if (!(read && unreadOnly)) {
      yield { id, read };
    }
  }
}

/**
 * @param {Shape} shape
 * @param {Call} call
 * @returns {import("../lib/calls.js").Answer}
 */
function expected(shape, call) {
  const user = call.user ?? 0;
  if (call.kind === 'changes') {
    return 0;
  }
  if (call.kind === 'counts') {
    return [...entries(shape, user, true)].length;
  }
  return take(entries(shape, user, call.unread), pageOffset(call) + PAGE_ITEMS)
    .slice(pageOffset(call))
    .map(({ id, read }) => itemText(JSON.parse(shape.content(id)), read));
}

/**
 * Throws unless a system gives the right answer to a read.
 * @param {import("../lib/calls.js").System} system
 * @param {Shape} shape
 * @param {Call} call
 */
export async function checkRead(system, shape, call) {
  const problem = `${system.name} gave a wrong answer on ${shape.name} to ${JSON.stringify(call)}`;
  deepStrictEqual(await system.ask?.(call), expected(shape, call), problem);
}
