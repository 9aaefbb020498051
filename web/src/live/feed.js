// Follows one user's changes for as long as it is wanted, through every kind of failure.

/** @import {Changes} from '../client/types.js' */
/** @import {UserClient} from '../client/user.js' */
/** @import {Transport} from './transports.js' */

import { BelfryError } from '../client/request.js';
import { backOff } from './pause.js';
import { poll, stream } from './transports.js';

// A connection that ends sooner counts as a failure.
const STEADY_MS = 2000;

/** @typedef {'connecting' | 'live' | 'offline' | 'unauthorized'} Status */

/**
 * @typedef {object} Report
 * @property {Status} status
 * @property {Changes} [batch]
 * @property {boolean} [gap] Changes before this report may have been missed: reload.
 */

/**
 * @typedef {object} FeedOptions
 * @property {AbortSignal} signal Ends the feed.
 * @property {string} [cursor] Where to start; by default, the present.
 */

/**
 * @param {unknown} error
 * @returns {Status}
 */
export function statusAfter(error) {
  const refused =
    error instanceof BelfryError &&
    ['unauthorized', 'forbidden', 'bad_token', 'user_changed'].includes(error.code);
  return refused ? 'unauthorized' : 'offline';
}

/**
 * Reports each batch of changes once and in order, and each failure to connect.
 * @param {UserClient} client
 * @param {(report: Report) => void} listener
 * @param {FeedOptions} options
 */
export async function followChanges(client, listener, { signal, cursor }) {
  const position = { cursor };

  /**
   * Runs one connection to its end.
   * @param {Transport} transport
   * @returns {Promise<Status | 'resync'>} `live` if it worked for a time.
   */
  async function connect(transport) {
    const connection = new AbortController();
    const close = () => connection.abort();
    signal.addEventListener('abort', close);
    let gap = !position.cursor;
    let worked = false;
    try {
      for await (const batch of transport(client, position, connection)) {
        signal.throwIfAborted();
        listener({ status: 'live', batch, gap });
        gap = false;
        worked = true;
      }
      return worked ? 'live' : 'offline';
    } catch (error) {
      if (error instanceof BelfryError && error.code === 'resync') {
        position.cursor = undefined;
        return 'resync';
      }
      return worked ? 'live' : statusAfter(error);
    } finally {
      signal.removeEventListener('abort', close);
      close();
    }
  }

  let failures = 0;
  while (!signal.aborted) {
    const startMs = Date.now();
    let outcome = await connect(stream);
    if (outcome === 'offline' && !signal.aborted) {
      outcome = await connect(poll);
    }
    if ((outcome === 'offline' || outcome === 'unauthorized') && !signal.aborted) {
      listener({ status: outcome });
    }
    const steady = outcome === 'live' && Date.now() - startMs > STEADY_MS;
    failures = steady || outcome === 'resync' ? 0 : failures + 1;
    await backOff(failures, signal);
  }
}
