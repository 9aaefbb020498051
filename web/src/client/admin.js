// The calls that an application's backend makes. The admin key must never reach a browser.

/** @import {Draft, Edit, Published, User, UserFields} from './types.js' */

import { readJson, segment, send } from './request.js';

/** @typedef {number | {key: string}} Reference A notification's id, or its key. */

/** @param {Reference} reference */
function notificationPath(reference) {
  return typeof reference === 'object'
    ? `/notifications/by-key/${segment(reference.key)}`
    : `/notifications/${segment(reference)}`;
}

export class AdminClient {
  #options;

  /** @param {{url: string, adminKey: string, tenant?: string}} options */
  constructor(options) {
    this.#options = options;
  }

  /**
   * A client for another tenant of the same server.
   * @param {string} tenant
   */
  inTenant(tenant) {
    return new AdminClient({ ...this.#options, tenant });
  }

  /**
   * @param {Draft} notification
   * @returns {Promise<{id: number, gone?: true}>}
   */
  async publish(notification) {
    return this.#call('POST', '/notifications', notification);
  }

  /**
   * Publishes all or none.
   * @param {Draft[]} notifications
   * @returns {Promise<{ids: number[]}>}
   */
  async publishBatch(notifications) {
    return this.#call('POST', '/notifications/batch', { notifications });
  }

  /**
   * Retracts whatever holds the key and publishes this in its place, new and unread.
   * @param {string} key
   * @param {Draft} notification
   * @returns {Promise<{id: number}>}
   */
  async replace(key, notification) {
    return this.#call('PUT', notificationPath({ key }), notification);
  }

  /**
   * @param {Reference} reference
   * @returns {Promise<Published>}
   */
  async notification(reference) {
    return this.#call('GET', notificationPath(reference));
  }

  /**
   * @param {Reference} reference
   * @param {Edit} fields
   * @returns {Promise<Published>}
   */
  async edit(reference, fields) {
    return this.#call('PATCH', notificationPath(reference), fields);
  }

  /**
   * @param {Reference} reference
   * @returns {Promise<void>}
   */
  async retract(reference) {
    return this.#call('DELETE', notificationPath(reference));
  }

  /**
   * @param {string} user
   * @returns {Promise<User>}
   */
  async user(user) {
    return this.#call('GET', `/users/${segment(user)}`);
  }

  /**
   * Registers a user, and replaces the fields given.
   * @param {string} user
   * @param {UserFields} fields
   * @returns {Promise<User>}
   */
  async putUser(user, fields) {
    return this.#call('PUT', `/users/${segment(user)}`, fields);
  }

  /**
   * @param {(UserFields & {id: string})[]} users
   * @returns {Promise<{count: number}>}
   */
  async putUsers(users) {
    return this.#call('POST', '/users', { users });
  }

  /**
   * @param {string} user
   * @param {{add_labels?: string[], remove_labels?: string[]}} changes
   * @returns {Promise<User>}
   */
  async patchUser(user, changes) {
    return this.#call('PATCH', `/users/${segment(user)}`, changes);
  }

  /**
   * @param {string} user
   * @returns {Promise<void>}
   */
  async eraseUser(user) {
    return this.#call('DELETE', `/users/${segment(user)}`);
  }

  /**
   * @param {string} tenant
   * @returns {Promise<void>}
   */
  async eraseTenant(tenant) {
    const { url, adminKey } = this.#options;
    await send(url, adminKey, 'DELETE', `/tenants/${segment(tenant)}`);
  }

  /**
   * A token with which a browser can read and mark this user's inbox.
   * @param {string} user
   * @param {{ttl_seconds?: number}} [options]
   * @returns {Promise<{token: string, expires_at: string}>}
   */
  async token(user, options = {}) {
    return this.#call('POST', `/users/${segment(user)}/tokens`, options);
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {unknown} [body]
   */
  #call(method, path, body) {
    const { url, adminKey, tenant } = this.#options;
    return send(url, adminKey, method, path, { query: { tenant }, body }).then(readJson);
  }
}
