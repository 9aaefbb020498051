// @ts-check
// Belfry's server as a system under test.
import { createHmac } from 'node:crypto';
import { statSync } from 'node:fs';
import { join } from 'node:path';

import { BELFRY_BIN, startProcess } from '../../tests/support/server.js';
import { counts, itemText, userId } from './calls.js';
import { httpBytes, httpSend } from './http.js';
import { run } from './programs.js';
import { defer } from './scope.js';

/** @typedef {import("./calls.js").Call} Call */

const TOKEN_SECONDS = 24 * 3600;

/** @param {object} part */
const tokenPart = (part) => Buffer.from(JSON.stringify(part)).toString('base64url');

/** @param {Call} call */
function pageQuery({ unread, page, after }) {
  const query = new URLSearchParams({
    ...(unread && { status: 'unread' }),
    ...(page && { page: `${page}` }),
    ...(after && { after }),
  });
  return `${query}` && `?${query}`;
}

/** @type {Record<Call["kind"], (call: Call, user: string) => [string, string, "user" | "admin"]>} */
const ROUTES = {
  counts: (_, user) => ['GET', `${user}/counts`, 'user'],
  page: (call, user) => ['GET', `${user}/inbox${pageQuery(call)}`, 'user'],
  changes: ({ cursor }, user) => [
    'GET',
    `${user}/changes${cursor ? `?cursor=${cursor}` : ''}`,
    'user',
  ],
  mark: (_, user) => ['POST', `${user}/marks`, 'user'],
  relabel: (_, user) => ['PATCH', user, 'admin'],
  publish: () => ['POST', '/v1/notifications', 'admin'],
  retract: ({ id }) => ['DELETE', `/v1/notifications/${id}`, 'admin'],
};

/** @param {number} user */
export const userPath = (user) => `/v1/users/${userId(user)}`;

export class Belfry {
  name = 'Belfry';
  protocol = /** @type {const} */ ('http');

  /**
   * @param {{port: number, pid: number, directory: string, adminKey: string, tokenSecret: string}} server
   * @param {number} startSeconds
   */
  constructor({ port, pid, directory, adminKey, tokenSecret }, startSeconds) {
    this.port = port;
    this.pid = pid;
    this.directory = directory;
    this.adminKey = adminKey;
    this.tokenSecret = tokenSecret;
    this.startSeconds = startSeconds;
  }

  /**
   * Made here, as hundreds of thousands are needed at a time.
   * @param {number} user
   */
  token(user) {
    const claims = { sub: userId(user), exp: Math.floor(Date.now() / 1000) + TOKEN_SECONDS };
    const signed = `${tokenPart({ alg: 'HS256', typ: 'JWT' })}.${tokenPart(claims)}`;
    return `${signed}.${createHmac('sha256', this.tokenSecret).update(signed).digest('base64url')}`;
  }

  /** @param {Call} call */
  #route(call) {
    const { user = 0, body } = call;
    const [method, path, caller] = ROUTES[call.kind](call, userPath(user));
    return { method, path, body, credential: caller === 'user' ? this.token(user) : this.adminKey };
  }

  /** @param {Call} call */
  request(call) {
    return httpBytes(this.#route(call));
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {string} [body]
   */
  adminRequest(method, path, body) {
    return httpBytes({ method, path, body, credential: this.adminKey });
  }

  /** @param {number} user */
  streamRequest(user) {
    return httpBytes({ method: 'GET', path: `${userPath(user)}/events?token=${this.token(user)}` });
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {string | Buffer} [body]
   */
  send(method, path, body) {
    return httpSend(this.port, { method, path, body, credential: this.adminKey });
  }

  /** @param {string} path */
  async get(path) {
    return JSON.parse(await this.send('GET', path).answered);
  }

  /** @param {Call} call */
  text(call) {
    return httpSend(this.port, this.#route(call)).answered;
  }

  /** @param {Call} call */
  async json(call) {
    return JSON.parse(await this.text(call));
  }

  /** @param {Call} call */
  async ask(call) {
    const { items, changes, unread } = await this.json(call);
    return (
      items?.map((/** @type {any} */ item) => itemText(item, item.read)) ??
      changes?.length ??
      unread
    );
  }

  /** @param {number} user */
  async held(user) {
    return (await this.json(counts(user))).total;
  }

  /**
   * Polls that have nothing to fetch.
   * @param {number[]} users
   * @returns {Promise<Call[]>}
   */
  async emptyPolls(users) {
    const polls = [];
    for (const user of users) {
      const { cursor } = await this.json({ kind: 'changes', user });
      polls.push({ kind: /** @type {const} */ ('changes'), user, cursor });
    }
    return polls;
  }

  /**
   * Runs a command of the program against this server.
   * @param {string[]} args
   */
  command(args) {
    const env = { BELFRY_URL: `http://127.0.0.1:${this.port}`, BELFRY_ADMIN_KEY: this.adminKey };
    return run(BELFRY_BIN, args, { env });
  }

  get fileBytes() {
    return statSync(join(this.directory, 'data.mdb')).size;
  }
}

/**
 * Starts a server, by default on an empty store, until the scope ends.
 * @param {{directory?: string, flags?: string[]}} options
 */
export async function startBelfry(options = {}) {
  const start = performance.now();
  // The tests' choice of GLib's allocator is for their sanitizers.
  const server = await startProcess({ ...options, env: { G_SLICE: undefined } });
  defer(() => server.stop());
  return new Belfry(/** @type {any} */ (server), (performance.now() - start) / 1000);
}
