// The calls that one user may make, with a token that is renewed when the server refuses it.

/** @import {RequestOptions} from './request.js' */
/** @import {Changes, Counts, Item, Mark, Page, PageQuery, TokenSource} from './types.js' */

import { BelfryError, readJson, segment, send } from './request.js';

// Browsers allow 64 KiB for all the requests that outlive a page.
const KEEPALIVE_IDS_MAX = 1000;

/** @typedef {{token: string, user: string, identity: string}} Session */

/**
 * Reads whose token this is. Verifying it is the server's job.
 * @param {string} token
 * @returns {Session}
 */
function parseToken(token) {
  try {
    const binary = atob(token.split('.')[1].replace(/-/g, '+').replace(/_/g, '/'));
    const bytes = Uint8Array.from(binary, (character) => character.charCodeAt(0));
    const { sub, tenant } = JSON.parse(new TextDecoder().decode(bytes));
    return { token, user: sub.toString(), identity: JSON.stringify([tenant, sub]) };
  } catch (cause) {
    throw new BelfryError('bad_token', 'token must be a user token: a JWT with a "sub"', 0, cause);
  }
}

export class UserClient {
  #source;
  /** @type {Promise<Session> | undefined} */
  #session;
  /** @type {string | undefined} */
  #identity;
  /** @type {((session: Promise<Session>) => void) | undefined} Of the latest session, if still awaited. */
  #settleWait;

  /**
   * @param {object} options
   * @param {string} options.url The server's address.
   * @param {TokenSource} options.token A user token, or a function that gets a fresh one.
   */
  constructor({ url, token }) {
    /** @readonly */
    this.url = url;
    this.#source = token;
  }

  /**
   * Replaces the token. A client stays with its first user: with another user's token, every
   * call fails with `user_changed`.
   * @param {TokenSource} token
   */
  useToken(token) {
    this.#source = token;
    this.#session = undefined;
    this.#settleWait?.(this.#currentSession()); // The earlier function may never answer.
  }

  /** A string that is equal for clients of the same tenant and user. */
  async identity() {
    return (await this.#currentSession()).identity;
  }

  /**
   * @param {PageQuery} [query]
   * @returns {Promise<Page>}
   */
  page(query) {
    return this.#call('GET', 'inbox', { query });
  }

  /**
   * @param {number} id
   * @returns {Promise<Item>}
   */
  item(id) {
    return this.#call('GET', `inbox/${segment(id)}`);
  }

  /** @returns {Promise<Counts>} */
  counts() {
    return this.#call('GET', 'counts');
  }

  /**
   * Completes even if the user follows a link meanwhile.
   * @param {Mark} mark
   * @returns {Promise<Counts>}
   */
  async mark(mark) {
    const keepalive = !('ids' in mark) || mark.ids.length <= KEEPALIVE_IDS_MAX;
    return (await this.#call('POST', 'marks', { body: mark, keepalive })).counts;
  }

  /** @returns {Promise<string[]>} */
  async mutes() {
    return (await this.#call('GET', 'mutes')).muted;
  }

  /**
   * @param {string[]} muted All the tags to mute.
   * @returns {Promise<string[]>}
   */
  async putMutes(muted) {
    return (await this.#call('PUT', 'mutes', { body: { muted } })).muted;
  }

  /**
   * @param {{cursor?: string, limit?: number, wait?: number}} [query]
   * @param {AbortSignal} [signal]
   * @returns {Promise<Changes>}
   */
  changes(query, signal = AbortSignal.timeout(((query?.wait ?? 0) + 30) * 1000)) {
    return this.#call('GET', 'changes', { query, signal });
  }

  /**
   * Opens the stream of Server-Sent Events.
   * @param {string | undefined} cursor
   * @param {AbortSignal} signal Closes it.
   */
  events(cursor, signal) {
    return this.#send('GET', 'events', { query: { cursor }, signal });
  }

  async #newSession() {
    const source = this.#source;
    const session = parseToken(typeof source === 'function' ? await source() : source);
    this.#identity ??= session.identity;
    if (session.identity !== this.#identity) {
      throw new BelfryError('user_changed', 'the new token belongs to another user');
    }
    return session;
  }

  /** Calls made at the same time share one request for a token. */
  #currentSession() {
    if (!this.#session) {
      /** @type {Promise<Session>} */
      const session = (this.#session = new Promise((resolve, reject) => {
        this.#settleWait = resolve;
        this.#newSession().then(resolve, reject);
      }));
      session.catch(() => this.#forget(session));
    }
    return this.#session;
  }

  /** @param {Promise<Session>} session */
  #forget(session) {
    if (this.#session === session) {
      this.#session = undefined;
    }
  }

  /**
   * @param {string} method
   * @param {string} route
   * @param {RequestOptions} [options]
   * @returns {Promise<Response>}
   */
  async #send(method, route, options, mayRenew = true) {
    const session = this.#currentSession();
    const { token, user } = await session;
    try {
      return await send(this.url, token, method, `/users/${segment(user)}/${route}`, options);
    } catch (error) {
      const refused = error instanceof BelfryError && error.status === 401;
      if (!refused || !mayRenew || typeof this.#source !== 'function') {
        throw error;
      }
      this.#forget(session);
      return this.#send(method, route, options, false);
    }
  }

  /**
   * @param {string} method
   * @param {string} route
   * @param {RequestOptions} [options]
   */
  #call(method, route, options) {
    return this.#send(method, route, options).then(readJson);
  }
}
