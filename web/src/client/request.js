// One HTTP exchange with a server, and the error that any failure becomes.

const TIMEOUT_MS = 30_000;
const DOT_SEGMENT = /(^|[/\\])\.\.?([/\\]|$)/;

export class BelfryError extends Error {
  /**
   * @param {string} code The server's code, or `network`, `bad_token` or `user_changed`.
   * @param {string} message
   * @param {number} [status] The HTTP status; 0 if there was no answer.
   * @param {unknown} [cause]
   */
  constructor(code, message, status = 0, cause = undefined) {
    super(message, { cause });
    this.name = 'BelfryError';
    this.code = code;
    this.status = status;
  }
}

/**
 * @typedef {object} RequestOptions
 * @property {Record<string, unknown>} [query] An array repeats its parameter.
 * @property {unknown} [body]
 * @property {AbortSignal} [signal] Replaces the default time limit.
 * @property {boolean} [keepalive] Lets the request outlive the page.
 */

/**
 * Encodes a name as one segment of a path. Throws `invalid` if the name has a dot segment, which
 * encoding does not protect: `fetch`, or a proxy that decodes the path, would resolve it and send
 * the request to another route.
 * @param {string | number} name
 */
export function segment(name) {
  if (DOT_SEGMENT.test(String(name))) {
    throw new BelfryError(
      'invalid',
      `a name in a URL path must not contain a "." or ".." segment: "${name}"`,
    );
  }
  return encodeURIComponent(name);
}

/** @param {Record<string, unknown>} query */
function queryString(query) {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values ?? []].flat().map((value) => {
      const text = value instanceof Date ? value.toISOString() : String(value);
      return `${name}=${encodeURIComponent(text)}`;
    }),
  );
  return pairs.length ? `?${pairs.join('&')}` : '';
}

/**
 * @param {unknown} cause
 * @returns {never}
 */
function throwNetworkError(cause) {
  throw new BelfryError('network', `Belfry did not answer: ${cause}`, 0, cause);
}

/**
 * Resolves to a successful response, whose body is still to be read.
 * @param {string} url
 * @param {string} credential
 * @param {string} method
 * @param {string} path
 * @param {RequestOptions} [options]
 */
export async function send(url, credential, method, path, options = {}) {
  const { query = {}, body, signal = AbortSignal.timeout(TIMEOUT_MS), keepalive } = options;
  const response = await fetch(`${url.replace(/\/$/, '')}/v1${path}${queryString(query)}`, {
    method,
    headers: { authorization: `Bearer ${credential}` },
    body: JSON.stringify(body),
    // Browsers make equal requests queue for one cache entry, even behind a stream.
    cache: 'no-store',
    signal,
    keepalive,
  }).catch(throwNetworkError);
  if (!response.ok) {
    const { status } = response;
    const answer = await response.json().catch(() => null);
    const { code = 'network', message = `${url} answered ${status}` } = answer?.error ?? {};
    throw new BelfryError(code, message, status);
  }
  return response;
}

/**
 * @param {Response} response
 * @returns {Promise<any>}
 */
export async function readJson(response) {
  return response.status === 204 ? undefined : response.json().catch(throwNetworkError);
}
