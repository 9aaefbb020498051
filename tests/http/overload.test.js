// The guards that keep one client from costing the others their service.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect } from 'node:net';
import { describe, it } from 'node:test';

import { readAnswer } from '../support/client.js';
import { serverFor, startProcess } from '../support/server.js';
import { until, within } from '../support/wait.js';
import { MIB, note, notes, refused, sees, untilWatching } from './helpers.js';
import { openStream } from './streams.js';

const processWith = (t, ...flags) => serverFor(t, { flags }, startProcess);

/** Sends `start`, then `drip` every 50 ms, until the server closes. Returns what it sent back. */
async function sendSlowly(server, start, drip) {
  const socket = connect(server.port, '127.0.0.1').on('error', () => {});
  let received = '';
  socket.on('data', (bytes) => (received += bytes)).write(start);
  const dripping = setInterval(() => socket.write(drip), 50);
  const closed = new Promise((resolve) => socket.on('close', resolve));
  await within(closed, 'the server to hang up').finally(() => {
    clearInterval(dripping);
    socket.destroy();
  });
  return received;
}

/** Sends the head of a request that announces a body, and none of the body. */
function announce(t, client, route, bytes, headers) {
  const request = client.open('POST', route, { headers: { 'content-length': bytes, ...headers } });
  request.on('error', () => {}).flushHeaders();
  t.after(() => request.destroy());
  return request;
}

async function refusedForNow(request, status) {
  const { headers } = await refused(request, status);
  assert.match(headers['retry-after'], /^\d+$/);
}

describe('overload', { concurrency: true }, () => {
  it('a client that sends too slowly is cut off, and changes nothing', async (t) => {
    const server = await processWith(t, '--request-timeout', '1s');
    const head = `POST /v1/notifications HTTP/1.1\r\nHost: belfry\r\n`;
    const authorized = `${head}Authorization: Bearer ${server.adminKey}\r\n`;
    const unfinished = `${authorized}Content-Length: 100000\r\n\r\n${JSON.stringify(note())}`;
    const answers = await Promise.all([
      sendSlowly(server, '', ''),
      sendSlowly(server, `${head}X-Slow: `, 'a'),
      sendSlowly(server, unfinished, ''),
      sendSlowly(server, unfinished, ' '),
    ]);
    assert.deepEqual(answers, ['', '', '', '']);
    await sees(server.admin, 'ann', []);
  });

  it('an idle connection is closed, but not a stream or a held poll', async (t) => {
    const server = await processWith(t, '--idle-timeout', '1s', '--request-timeout', '1s');
    const poll = server.admin.changes('ann', {
      cursor: await server.admin.cursor('ann'),
      wait: 55,
    });
    const stream = await openStream(t, server.admin, 'ann');
    await untilWatching(server, 2);
    const idle = () => sendSlowly(server, 'GET /healthz HTTP/1.1\r\nHost: belfry\r\n\r\n', '');
    assert.match(await idle(), /^HTTP\/1.1 200/);
    assert.match(await idle(), /^HTTP\/1.1 200/);

    await server.admin.publish(note());
    assert.equal((await poll).changes.length, 1);
    assert.equal((await stream.news()).data.changes.length, 1);
  });

  it('credentials are checked before a body is taken', async (t) => {
    const server = await processWith(t);
    const bob = server.client(await server.token('bob'));
    await refused(readAnswer(announce(t, server.client(), '/v1/notifications', MIB)), 401);
    await refused(readAnswer(announce(t, bob, '/v1/notifications', MIB)), 403);
    await refused(readAnswer(announce(t, bob, '/v1/users/ann/marks', 1000)), 403);
  });

  it("one user's streams and held polls are capped, and others' are not", async (t) => {
    const server = await processWith(t, '--max-user-streams', '2');
    const clientOf = async (user, options) => server.client(await server.token(user, options));
    const ann = await clientOf('ann');
    const cursor = await ann.cursor('ann');
    const streams = [await openStream(t, ann, 'ann'), await openStream(t, ann, 'ann')];

    const otherToken = await clientOf('ann', { ttlSeconds: 999 });
    await refusedForNow(otherToken.request('GET', '/v1/users/ann/events'), 429);
    const query = { cursor, wait: 55 };
    await refusedForNow(ann.request('GET', '/v1/users/ann/changes', { query }), 429);
    await ann.changes('ann', { cursor });
    await openStream(t, await clientOf('bob'), 'bob');
    await openStream(t, await clientOf('ann', { tenant: 'acme' }), 'ann');

    await untilWatching(server, 4);
    streams[0].close();
    await until(async () => {
      const brief = { query: { cursor, wait: 1 } };
      return (await ann.request('GET', '/v1/users/ann/changes', brief)).status === 200;
    }, 'the place to be free');
  });

  it("one user's writes in flight are capped, and others' are not", async (t) => {
    const server = await processWith(t, '--max-user-requests', '1');
    await server.admin.publish(note());
    const body = { set: { read: true }, all: true };
    const [ann, bob] = await Promise.all(['ann', 'bob'].map((user) => server.token(user)));
    const flood = () =>
      Array.from({ length: 20 }, () =>
        server.client(ann).request('POST', '/v1/users/ann/marks', { body }),
      );
    const refusal = await until(async () => {
      const answers = await Promise.all([...flood(), server.client(bob).mark('bob', body)]);
      return answers.find(({ status }) => status >= 400);
    }, 'a refusal');
    await refusedForNow(refusal, 503);
    assert.equal((await server.client(ann).mark('ann', body)).unread, 0);
  });

  it('bodies in flight share a budget, and reads go on when it is spent', async (t) => {
    const server = await processWith(t, '--request-memory', '64M');
    const id = await server.admin.publish(note());
    const padding = Buffer.alloc(24 * MIB, ' ');
    const uploads = [0, 1].map(() => announce(t, server.admin, '/v1/notifications', 30 * MIB));
    await Promise.all(uploads.map((upload) => upload.write(padding) || once(upload, 'drain')));

    await refusedForNow(readAnswer(announce(t, server.admin, '/v1/notifications', 30 * MIB)), 503);
    await sees(server.admin, 'ann', [id]);

    uploads.forEach((upload) => upload.destroy());
    const body = JSON.stringify(note()) + padding;
    await until(async () => {
      const answer = await server.admin
        .request('POST', '/v1/notifications', { body })
        .catch(() => {});
      return answer?.status === 201;
    }, 'the budget to come back');
  });

  it("one user's marks cannot grow the store without bound", async (t) => {
    const server = await processWith(t, '--change-log', '100');
    const ids = await server.admin.publishAll(notes(500));
    const ann = server.client(await server.token('ann'));
    async function sizeAfter(rounds) {
      for (let round = 0; round < rounds; round++) {
        const mark = { set: { read: round % 2 === 0 }, ids: ids.filter((id) => id % 2) };
        await Promise.all(Array.from({ length: 20 }, () => ann.mark('ann', mark)));
      }
      // The file itself lags behind such small commits, by as long as it takes to checkpoint.
      return (await server.admin.request('GET', '/v1/backup')).bytes.length;
    }
    const [early, late] = [await sizeAfter(20), await sizeAfter(60)];
    assert.ok(late < 1.5 * early, `the store grew from ${early} to ${late} bytes`);
  });
});

describe("one user's share of the change log", () => {
  it('refuses their large writes once it is full, until the log moves on', async (t) => {
    const server = await processWith(t, '--change-log', '400');
    await server.admin.publish(note());
    const ann = server.client(await server.token('ann'));
    const tags = Array.from({ length: 1000 }, (_, i) => `${i}`.padEnd(250, 'x'));
    const small = { set: { read: true }, all: true };
    const markLarge = (client, user) =>
      client.request('POST', `/v1/users/${user}/marks`, { body: { ...small, tags } });
    for (let bytes = 0; bytes < 32 * MIB; bytes += 1000 * 251) {
      assert.equal((await markLarge(ann, 'ann')).status, 200);
    }
    await refusedForNow(markLarge(ann, 'ann'), 503);
    await refusedForNow(ann.request('PUT', '/v1/users/ann/mutes', { body: { muted: [] } }), 503);
    await ann.mark('ann', small);
    assert.equal((await markLarge(server.client(await server.token('bob')), 'bob')).status, 200);

    await server.admin.publishAll(notes(500));
    await until(async () => (await markLarge(ann, 'ann')).status === 200, 'room in the log');
  });
});
