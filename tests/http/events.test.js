import assert from 'node:assert/strict';
import { once } from 'node:events';
import { describe, it } from 'node:test';

import { EventSource } from 'eventsource';

import { startNginx } from '../support/nginx.js';
import { serverFor, sharedServer } from '../support/server.js';
import { until, within } from '../support/wait.js';
import { KIB, note, notes, refused, untilWatching } from './helpers.js';
import { openStream } from './streams.js';

const shared = sharedServer();

const addedIds = ({ changes }) => changes.map(({ item }) => item.id);

/** Reads a stream until it has added `count` items, and returns their ids. */
async function readAdded(stream, count) {
  const ids = [];
  while (ids.length < count) {
    ids.push(...addedIds((await stream.news()).data));
  }
  return ids;
}

describe('a stream', () => {
  it('begins at once, even if empty, and then sends what `changes` would', async (t) => {
    const api = shared.tenant();
    const stream = await openStream(t, api, 'ann');
    const first = await stream.next();
    assert.deepEqual([first.event, first.data], ['changes', await api.changes('ann')]);

    await api.publish(note({ title: 'One\n\nevent: resync\r\ndata: two' }));
    const { event, data } = await stream.news();
    assert.deepEqual([event, data], ['changes', await api.changes('ann', { cursor: first.id })]);
  });

  it('brings what was published between loading a page and opening it', async (t) => {
    const api = shared.tenant();
    const { cursor } = await api.page('ann');
    const id = await api.publish(note());
    const stream = await openStream(t, api, 'ann', { query: { cursor } });
    assert.deepEqual(addedIds((await stream.next()).data), [id]);
  });

  it('resumes from Last-Event-ID in preference to `cursor`', async (t) => {
    const api = shared.tenant();
    const query = { cursor: await api.cursor('ann') };
    await api.publish(note());
    const headers = { 'last-event-id': await api.cursor('ann') };
    const id = await api.publish(note());
    const stream = await openStream(t, api, 'ann', { query, headers });
    assert.deepEqual(addedIds((await stream.next()).data), [id]);
  });

  it('works through a long backlog by itself', async (t) => {
    const api = shared.tenant();
    const query = { cursor: await api.cursor('ann') };
    const ids = await api.publishAll(notes(2500));
    assert.deepEqual(await readAdded(await openStream(t, api, 'ann', { query }), 2500), ids);
  });

  it('reaches every device of every user', async (t) => {
    const api = shared.tenant();
    const opening = Array.from({ length: 60 }, (_, i) => openStream(t, api, `user-${i % 20}`));
    const streams = await Promise.all(opening);
    await Promise.all(streams.map((stream) => stream.next()));
    const id = await api.publish(note());
    for (const stream of streams) {
      assert.deepEqual(await readAdded(stream, 1), [id]);
    }
  });

  it('ends with `resync` as soon as a label is lost', async (t) => {
    const api = shared.tenant();
    await api.putUser('ann', { labels: ['red'] });
    const stream = await openStream(t, api, 'ann');
    const { id: cursor } = await stream.next();
    await api.putUser('ann', { labels: [] });
    await api.publish(note({ to: { match: 'red' } }));
    assert.equal((await stream.news()).event, 'resync');
    await stream.ended();

    const again = await openStream(t, api, 'ann', { query: { cursor } });
    assert.equal((await again.next()).event, 'resync');
    await again.ended();
  });

  it('refuses a string that was never a cursor', async () => {
    for (const options of [{ query: { cursor: 'x' } }, { headers: { 'last-event-id': 'x' } }]) {
      await refused(shared.tenant().request('GET', '/v1/users/ann/events', options), 400);
    }
  });

  it('ends with `expired` when its token does', async (t) => {
    const token = await shared.server.token('ann', { ttlSeconds: 3 });
    const stream = await openStream(t, shared.server.client(), 'ann', { query: { token } });
    assert.equal((await stream.next()).event, 'changes');
    assert.equal((await stream.news()).event, 'expired');
    await stream.ended();
    await refused(shared.server.client(token).request('GET', '/v1/users/ann/counts'), 401);
  });

  it("has heartbeats that carry the cursor past other people's traffic", async (t) => {
    const { admin } = await serverFor(t, { flags: ['--heartbeat', '50ms'] });
    const stream = await openStream(t, admin, 'ann');
    await stream.next();
    await admin.publish(note({ to: { users: ['bob'] } }));
    const present = await admin.cursor('ann');
    await until(async () => (await stream.next()).id === present, 'a heartbeat to move on');
  });

  it('is freed when its client leaves', async (t) => {
    await untilWatching(shared.server, 0);
    const stream = await openStream(t, shared.tenant(), 'ann');
    await untilWatching(shared.server, 1);
    stream.close();
    await untilWatching(shared.server, 0, 20_000); // Sooner than a heartbeat would find out.
  });

  it('that is not read holds nobody up, and loses nothing', async (t) => {
    const api = shared.tenant();
    const [stalled, lively] = await Promise.all([0, 1].map(() => openStream(t, api, 'ann')));
    await Promise.all([stalled.next(), lively.next()]);
    stalled.response.pause();

    const ids = await api.publishAll(notes(200, () => ({ body: 'x'.repeat(64 * KIB) })));
    ids.push(await api.publish(note()));
    assert.deepEqual(await readAdded(lively, ids.length), ids);
    stalled.response.resume();
    assert.deepEqual(await readAdded(stalled, ids.length), ids);
  });
});

/** Has an EventSource reconnect at once, and drops its connection whenever `cut` is called. */
function unreliableFetch() {
  const link = { connections: 0 };
  link.fetch = async (url, init) => {
    const response = await fetch(url, init);
    link.connections++;
    const dropping = new TransformStream({
      start(controller) {
        controller.enqueue(Buffer.from('retry: 1\n\n'));
        link.cut = () => controller.terminate();
      },
      transform(chunk, controller) {
        controller.enqueue(Buffer.from(`${Buffer.from(chunk)}`.replace(/^retry:.*\n/m, '')));
      },
    });
    return new Response(response.body.pipeThrough(dropping), response);
  };
  return link;
}

const routes = {
  directly: () => shared.server.url,
  'through a bare nginx proxy_pass': async (t) => {
    const nginx = await startNginx(shared.server.nodes.map((node) => node.url));
    t.after(nginx.stop);
    return nginx.url;
  },
};

for (const [name, origin] of Object.entries(routes)) {
  describe(`an EventSource, ${name}`, () => {
    async function connect(t, api, options) {
      const token = await shared.server.token('ann', { tenant: api.tenant });
      const query = new URLSearchParams({ token, cursor: await api.cursor('ann') });
      const source = new EventSource(`${await origin(t)}/v1/users/ann/events?${query}`, options);
      t.after(() => source.close());
      const received = [];
      source.addEventListener('changes', ({ data }) =>
        received.push(...addedIds(JSON.parse(data))),
      );
      await within(once(source, 'changes'), 'the first event');
      return { source, received };
    }

    it('gets each event as it happens, and `resync` at the end', async (t) => {
      const api = shared.tenant();
      const { source, received } = await connect(t, api);
      for (let round = 0; round < 3; round++) {
        const id = await api.publish(note());
        await until(() => received.at(-1) === id, 'an event');
      }
      await within(Promise.all([once(source, 'resync'), api.mute('ann', ['a'])]), 'resync');
    });

    it('loses and repeats nothing, reconnecting again and again under steady publishing', async (t) => {
      const api = shared.tenant();
      const link = unreliableFetch();
      const { source, received } = await connect(t, api, { fetch: link.fetch });
      source.addEventListener('changes', () => received.length % 3 === 0 && link.cut());

      const sent = [];
      await until(async () => {
        for (let count = 0; count < 50; count++) {
          sent.push(await api.publish(note()));
        }
        return link.connections > 20;
      }, 'twenty reconnections');
      await until(() => received.at(-1) === sent.at(-1), 'the last notification');
      assert.deepEqual(received, sent);
    });
  });
}
