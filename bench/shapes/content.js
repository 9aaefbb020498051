// @ts-check
// A notification without its audience: always the same number of bytes of JSON.
import { times } from '../lib/lists.js';
import { draws } from './random.js';

export const CONTENT_BYTES = 300;
export const FIRST_TIME_MS = Date.UTC(2024, 0, 1);

const PROSE_BYTES = 1 << 16;
const letter = draws('letter');
const passage = draws('passage');
const prose = times(PROSE_BYTES + CONTENT_BYTES, (index) =>
  'abcdefghijklmnopqrstuvwxyz     '.charAt(letter(index, 31)),
).join('');

/**
 * A second apart, in order of arrival.
 * @param {number} id
 */
export const steadyTimeMs = (id) => FIRST_TIME_MS + id * 1000;

/** @param {number} id */
export function content(id, tag = 'news', timeMs = steadyTimeMs(id)) {
  const time = new Date(timeMs).toISOString();
  const head = `{"time":"${time}","title":"Notification ${id}","tags":["${tag}"],"body":"`;
  const start = passage(id, PROSE_BYTES);
  return `${head}${prose.slice(start, start + CONTENT_BYTES - head.length - 2)}"}`;
}
