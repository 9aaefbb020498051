// @ts-check
// Many open streams, and the time that one broadcast takes to reach them.
import { content } from '../shapes/content.js';
import { EVERYONE, publish } from './calls.js';
import { startDriver, takeFigure } from './driver.js';
import { times } from './lists.js';

/**
 * @typedef {import("./calls.js").System & {streamRequest: (user: number) => string}} Streaming
 */

/** programs/streams.c looks for the tilde. */
const BROADCAST = publish(EVERYONE, content(1).replace('Notification', '~Live change'));

/**
 * Opens a stream for each of the first `count` users, until the scope ends.
 * @param {Streaming} system
 * @param {number} count
 * @param {Streaming} publisher where the broadcasts go
 */
export function openStreams(system, count, publisher = system) {
  const streams = times(count, (user) => system.streamRequest(user));
  const ports = [publisher.port, system.port];
  return startDriver('streams', [publisher.request(BROADCAST), ...streams], ports);
}

/**
 * A sample is one broadcast, and each delivery counts as a request.
 * @param {import("./driver.js").Driver} streams
 * @param {Streaming} system
 */
export function measureDelivery(streams, system) {
  return takeFigure(streams, system.pid, 1);
}
