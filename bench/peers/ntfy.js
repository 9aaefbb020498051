// @ts-check
// ntfy: a topic for each user, in SQLite with a write-ahead log that is synced at each commit.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { userId } from '../lib/calls.js';
import { httpBytes, httpSend } from '../lib/http.js';
import { run, serve } from '../lib/programs.js';
import { scratch } from '../lib/scope.js';
import { fromCondaForge, versioned } from './peer.js';

/** @typedef {import("../lib/calls.js").Call} Call */

/** @param {string} folder */
const configuration = (folder) => `
cache-file: ${join(folder, 'cache.db')}
cache-startup-queries: pragma journal_mode = WAL; pragma synchronous = full;
log-level: error
global-topic-limit: 1000000
visitor-subscription-limit: 1000000
visitor-request-limit-exempt-hosts: 127.0.0.1
visitor-topic-creation-limit-burst: 1000000
`;

/** @param {number} [user] everyone listens to one more topic */
const topic = (user) => (user === undefined ? '/everyone' : `/${userId(user)}`);

/** @param {import("./peer.js").Data} data */
export async function startNtfy({ shape, inboxes }) {
  const program = await fromCondaForge('ntfy');
  const folder = scratch();
  const file = join(folder, 'server.yml');
  writeFileSync(file, configuration(folder));
  const options = ['serve', '--config', file, '--listen-http'];
  const server = await serve(program, (port) => [...options, `127.0.0.1:${port}`]);

  /** @type {Map<number | undefined, string>} */
  const newest = new Map();

  /** @param {Call} call */
  function route({ kind, user, content }) {
    return kind === 'publish'
      ? { method: 'POST', path: topic(user), body: content }
      : { method: 'GET', path: `${topic(user)}/json?poll=1&since=${newest.get(user) ?? 'all'}` };
  }

  /** @param {Call} call */
  async function messages(call) {
    return (await httpSend(server.port, route(call)).answered).split('\n').filter(Boolean);
  }

  for (const { user, entries } of inboxes) {
    for (const { id } of [...entries].reverse()) {
      const [added] = await messages({ kind: 'publish', user, content: shape.content(id) });
      newest.set(user, JSON.parse(added).id);
    }
  }
  return {
    ...server,
    name: versioned('ntfy', await run(program, ['--help'])),
    protocol: /** @type {const} */ ('http'),
    request: (/** @type {Call} */ call) => httpBytes(route(call)),
    streamRequest: () => httpBytes({ method: 'GET', path: `${topic()}/sse` }),
    ask: async (/** @type {Call} */ call) => (await messages(call)).length,
    held: async (/** @type {number} */ user) => (await messages({ kind: 'changes', user })).length,
  };
}

/** @type {import("./peer.js").Peer} */
export const ntfy = { name: 'ntfy', start: async (data) => [await startNtfy(data)] };
