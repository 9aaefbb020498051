// Writers that go on through a fault, and the verdict on what they were told.

import assert from 'node:assert/strict';

import { note } from '../../http/helpers.js';
import { sleep, until } from '../../support/wait.js';
import { assertSameState, untilHealth } from '../helpers.js';

const WRITERS_PER_NODE = 3;

/** They send no keys and never retry, so only the cluster could double a write. */
export function startWriters(t, nodes) {
  const published = new Map();
  const marked = new Set();
  const progress = new Map(nodes.map((node) => [node, 0]));
  let sent = 0;
  let stopped = false;
  t.signal.addEventListener('abort', () => (stopped = true));

  /** The answer's body, or nothing if the node was down or said that it is unavailable. */
  async function attempt(node, route, body) {
    const answer = await node.admin.request('POST', route, { body }).catch((error) => {
      assert.match(`${error.code}`, /ECONNREFUSED|ECONNRESET|EPIPE/, error);
    });
    if (answer?.status < 300) {
      return answer.body;
    }
    assert.equal(answer?.body.error.code ?? 'unavailable', 'unavailable');
    await sleep(50);
  }

  async function write(node) {
    while (!stopped) {
      const title = `write ${++sent}`;
      const { id } = (await attempt(node, '/v1/notifications', note({ title }))) ?? {};
      if (id) {
        published.set(title, id);
        progress.set(node, progress.get(node) + 1);
        const mark = { set: { read: true }, ids: [id] };
        if (id % 2 && (await attempt(node, '/v1/users/ann/marks', mark))) {
          marked.add(id);
        }
      }
      await sleep(5);
    }
  }

  const writers = Promise.all(
    nodes.flatMap((node) => Array.from({ length: WRITERS_PER_NODE }, () => write(node))),
  );

  return {
    /** Waits until each of these nodes has acknowledged some more writes. */
    async advance(some = nodes) {
      const goals = some.map((node) => progress.get(node) + 20);
      const reached = () => some.every((node, index) => progress.get(node) >= goals[index]);
      await Promise.race([until(reached, 'writes to succeed'), writers]);
    },

    /** Stops them. No acknowledged write may be lost, none doubled, and all nodes must agree. */
    async verify() {
      stopped = true;
      await writers;
      await Promise.all(nodes.map((node) => untilHealth(node, 200)));
      const { notifications, items } = await assertSameState(nodes);
      const held = new Map(notifications.map(({ title, id }) => [title, id]));
      assert.equal(held.size, notifications.length, 'a write was doubled');
      published.forEach((id, title) => assert.equal(held.get(title), id, `${title} was lost`));
      const read = new Set(items.filter((item) => item.read).map((item) => item.id));
      marked.forEach((id) => assert.ok(read.has(id), `the mark of ${id} was lost`));
      return notifications;
    },
  };
}
