// What the tests of the command line share.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { temporaryFolder } from '../support/process.js';

/** The output of a command that must succeed. */
export async function succeed(server, args, options) {
  const { status, stdout, stderr } = await server.run(args, options);
  assert.equal(status, 0, `belfry ${args.join(' ')}:\n${stderr}`);
  return stdout;
}

export async function succeedJson(server, args, options) {
  return JSON.parse(await succeed(server, [...args, '--json'], options));
}

export function assertFailed({ status, stderr }, expectedStatus, message) {
  assert.match(stderr, message);
  assert.equal(status, expectedStatus);
}

export function jsonLines(objects) {
  return objects.map((object) => `${JSON.stringify(object)}\n`).join('');
}

export function temporaryFile(name, content) {
  const file = join(temporaryFolder(), name);
  writeFileSync(file, content);
  return file;
}

/** An admin client in a new tenant of a `sharedServer`, with `load` and `tryLoad` to import there. */
export function importer(shared) {
  const api = shared.tenant();
  const args = (kind, flags) => ['import', kind, '-', '--tenant', api.tenant, ...flags];
  return Object.assign(api, {
    load: (kind, input, ...flags) => succeedJson(shared.server, args(kind, flags), { input }),
    tryLoad: (kind, input, ...flags) => shared.server.run(args(kind, flags), { input }),

    /** The tenant's notifications in order of arrival, without their ids. */
    async stored() {
      const { notifications } = await api.get('/v1/notifications', { limit: 1000 });
      notifications.forEach((notification) => delete notification.id);
      return notifications;
    },
  });
}

/** Seeded choices: `below(n)`, `pick(array)` and `chance(probability)`. */
export function seeded(seed) {
  let state = seed;
  const next = () => (state = (state * 48271) % 2147483647) / 2147483647;
  const below = (limit) => Math.floor(next() * limit);
  return { below, pick: (items) => items[below(items.length)], chance: (odds) => next() < odds };
}
