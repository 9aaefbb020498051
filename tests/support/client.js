// A small API client. It is built on node:http because fetch rewrites paths and headers.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { buffer } from 'node:stream/consumers';
import { urlToHttpOptions } from 'node:url';

import { checkAccepted, checkAnswer } from './openapi.js';
import { within } from './wait.js';

const agents = new Map();

/** A template tag that percent-encodes each value: path`/v1/users/${user}`. */
export function path(parts, ...values) {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/** An array repeats its parameter, and `undefined` leaves it out. */
function withQuery(route, query) {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    [value ?? []].flat().map((one) => path`${name}=${one}`),
  );
  return pairs.length ? route + (route.includes('?') ? '&' : '?') + pairs.join('&') : route;
}

export class Client {
  /** `ca` is the certificate to trust. */
  constructor(url, credential, { tenant, ca } = {}) {
    Object.assign(this, { url, credential, tenant, ca });
  }

  /** The path of `url`, which prefixes every route: '' or, for example, '/belfry'. */
  get basePath() {
    return new URL(this.url).pathname.replace(/\/$/, '');
  }

  /** Forgets the idle connections to a server that has gone. */
  static closeConnections(url) {
    agents.get(url)?.destroy();
    agents.delete(url);
  }

  /** The same client, naming a tenant in each request. */
  inTenant(tenant) {
    return new Client(this.url, this.credential, { tenant, ca: this.ca });
  }

  /** Begins a request, which the caller must end. Its `target` omits the base path. */
  open(method, route, { query, headers } = {}) {
    const { protocol, hostname, port } = urlToHttpOptions(new URL(this.url));
    const transport = protocol === 'https:' ? https : http;
    if (!agents.has(this.url)) {
      agents.set(this.url, new transport.Agent({ keepAlive: true }));
    }
    const authorization = this.credential && { authorization: `Bearer ${this.credential}` };
    const target = withQuery(route, { tenant: this.tenant, ...query });
    const request = transport.request({
      hostname,
      port,
      method,
      path: this.basePath + target,
      headers: { ...authorization, ...headers },
      agent: agents.get(this.url),
      ca: this.ca,
    });
    return Object.assign(request, { target });
  }

  /**
   * Any answer: `{ status, headers, bytes, text, body }`, the last parsed if it is JSON.
   * Options: `query`, `headers` and `body`. A string or Buffer is sent as it is.
   */
  async request(method, route, { body, ...options } = {}) {
    const request = this.open(method, route, options);
    const verbatim = typeof body === 'string' || Buffer.isBuffer(body);
    request.end(verbatim ? body : JSON.stringify(body));
    const answer = await readAnswer(request);
    if (answer.status < 300) {
      checkAccepted(method, request.target, verbatim ? undefined : body);
    }
    return answer;
  }

  /** The body of an answer that must be a success. */
  async call(method, route, options) {
    const { status, body, text } = await this.request(method, route, options);
    assert.ok(status < 300, `${method} ${route} answered ${status}: ${text.slice(0, 500)}`);
    return body;
  }

  get = (route, query) => this.call('GET', route, { query });
  post = (route, body) => this.call('POST', route, { body });
  put = (route, body) => this.call('PUT', route, { body });
  patch = (route, body) => this.call('PATCH', route, { body });
  delete = (route) => this.call('DELETE', route);

  publish = async (notification) => (await this.post('/v1/notifications', notification)).id;
  publishAll = async (notifications) =>
    (await this.post('/v1/notifications/batch', { notifications })).ids;
  edit = (id, fields) => this.patch(`/v1/notifications/${id}`, fields);
  retract = (id) => this.delete(`/v1/notifications/${id}`);

  user = (user) => this.get(path`/v1/users/${user}`);
  putUser = (user, fields) => this.put(path`/v1/users/${user}`, fields);
  mute = (user, muted) => this.put(path`/v1/users/${user}/mutes`, { muted });
  page = (user, query) => this.get(path`/v1/users/${user}/inbox`, query);
  counts = (user) => this.get(path`/v1/users/${user}/counts`);
  mark = async (user, mark) => (await this.post(path`/v1/users/${user}/marks`, mark)).counts;
  changes = (user, query) => this.get(path`/v1/users/${user}/changes`, query);
  cursor = async (user) => (await this.changes(user)).cursor;

  /** Every item that passes the filters, by following `next`. */
  async items(user, query) {
    const items = [];
    let after;
    do {
      const page = await this.page(user, { limit: 1000, ...query, after });
      items.push(...page.items);
      after = page.next;
    } while (after);
    return items;
  }

  ids = async (user, query) => (await this.items(user, query)).map((item) => item.id);
}

/** Waits for the whole answer to a request from `Client.open`, and checks its schema. */
export async function readAnswer(request) {
  const what = `${request.method} ${request.path.slice(0, 200)}`;
  const [response] = await within(once(request, 'response'), `an answer to ${what}`);
  request.on('error', () => {}); // A refusal may cut the upload short.
  const bytes = await within(buffer(response), `the end of ${what}`);
  const text = bytes.toString();
  const isJson = text && response.headers['content-type']?.startsWith('application/json');
  const body = isJson ? JSON.parse(text) : undefined;
  const answer = { status: response.statusCode, headers: response.headers, bytes, text, body };
  checkAnswer(request.method, request.target, answer);
  return answer;
}
