// @ts-check
// HTTP requests: as bytes for the load generator, and sent from here to load and check.
import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';

/**
 * @typedef {object} Request
 * @property {string} method
 * @property {string} path
 * @property {string} [credential]
 * @property {string | Buffer} [body]
 */

/** @param {Request} request */
function headers({ credential, body }) {
  return {
    Host: '127.0.0.1',
    ...(credential && { Authorization: `Bearer ${credential}` }),
    ...(body && { 'Content-Length': Buffer.byteLength(body) }),
  };
}

/** @param {Request} wanted */
export function httpBytes(wanted) {
  const lines = Object.entries(headers(wanted)).map(([name, value]) => `${name}: ${value}\r\n`);
  return `${wanted.method} ${wanted.path} HTTP/1.1\r\n${lines.join('')}\r\n${wanted.body ?? ''}`;
}

/**
 * `sent` lets a caller do other work, which blocks this process, while the server does its own.
 * @param {number} port
 * @param {Request} wanted
 */
export function httpSend(port, wanted) {
  const { method, path, body } = wanted;
  const outgoing = request({ host: '127.0.0.1', port, method, path, headers: headers(wanted) });
  const answered = once(outgoing, 'response').then(async ([response]) => {
    const answer = await text(response);
    if (response.statusCode >= 300) {
      throw new Error(`${method} ${path}: ${response.statusCode} ${answer}`);
    }
    return answer;
  });
  const finished = new Promise((resolve) => outgoing.end(body, () => resolve(undefined)));
  return { answered, sent: Promise.race([finished, answered]) };
}
