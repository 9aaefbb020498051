// @ts-check
// Seeded numbers that depend only on their arguments, so that any part of a shape can be made alone.
import { settings } from '../lib/settings.js';

/**
 * The finaliser of MurmurHash3.
 * @param {number} word
 */
function mix(word) {
  const first = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  const second = Math.imul(first ^ (first >>> 13), 0xc2b2ae35);
  return (second ^ (second >>> 16)) >>> 0;
}

/**
 * A named stream of draws: draw number `index` is a whole number below `bound`.
 * @param {string} name
 * @returns {(index: number, bound: number) => number}
 */
export function draws(name) {
  const key = [...name].reduce((sum, letter) => mix(sum + letter.charCodeAt(0)), settings.seed);
  return (index, bound) => Math.floor((mix(mix(index) + key) / 2 ** 32) * bound);
}

/**
 * Successive draws that belong to one thing, such as a user.
 * @param {string} name
 */
export function dice(name) {
  const draw = draws(name);
  let index = 0;
  return (/** @type {number} */ bound) => draw(index++, bound);
}

/**
 * Different numbers below `bound`, in random order.
 * @param {(bound: number) => number} roll
 * @param {number} count
 * @param {number} bound
 */
export function distinct(roll, count, bound) {
  /** @type {Set<number>} */
  const chosen = new Set();
  while (chosen.size < Math.min(count, bound)) {
    chosen.add(roll(bound));
  }
  return [...chosen];
}
