// Many connections at once, and clients that stop reading.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect } from 'node:net';
import { describe, it } from 'node:test';
import { setImmediate as nextTurn } from 'node:timers/promises';

import { serverFor, startProcess } from '../support/server.js';
import { until, within } from '../support/wait.js';
import { MIB, names, note, notes, refused, untilWatching } from './helpers.js';
import { openStream } from './streams.js';

const processWith = (t, ...flags) => serverFor(t, { flags }, startProcess);

/** Connects and sends `text`. Nothing is read until the caller does. */
async function dial(t, server, text) {
  const socket = connect(server.port, '127.0.0.1').on('error', () => {});
  t.after(() => socket.destroy());
  await once(socket, 'connect');
  socket.write(text);
  return socket;
}

const get = (route, credential) =>
  `GET ${route} HTTP/1.1\r\nHost: belfry\r\nAuthorization: Bearer ${credential}\r\n\r\n`;

function publication(credential) {
  const body = JSON.stringify(note());
  const head = `POST /v1/notifications HTTP/1.1\r\nHost: belfry\r\nContent-Length: ${body.length}`;
  return `${head}\r\nAuthorization: Bearer ${credential}\r\n\r\n${body}`;
}

async function metric(server, name) {
  const { text } = await server.admin.request('GET', '/metrics');
  return Number(new RegExp(`^belfry_${name} (.*)$`, 'm').exec(text)[1]);
}

/** Fills every inbox with more than the kernel buffers for a socket. */
const publishLarge = (server) =>
  server.admin.publishAll(notes(24, () => ({ body: 'x'.repeat(MIB - 100) })));

describe('connections', { concurrency: true }, () => {
  it('a broadcast reaches more streams than one lane holds', async (t) => {
    const server = await processWith(t, '--threads', '1');
    const streams = [];
    for (const user of names(600, 'user')) {
      streams.push(await openStream(t, server.admin, user));
    }
    const id = await server.admin.publish(note());
    for (const stream of streams) {
      assert.equal((await stream.news()).data.changes[0].item.id, id);
      stream.close();
    }
    await untilWatching(server, 0);
  });

  it('at their limit, the longest idle one makes room, but never a stream', async (t) => {
    const server = await processWith(t, '--threads', '1', '--max-connections', '10');
    const stream = await openStream(t, server.admin, 'ann');
    const idle = [];
    for (let i = 0; i < 20; i++) {
      idle.push((await dial(t, server, 'GET /healthz HTTP/1.1\r\nX-Slow: ')).resume());
    }
    await until(() => idle[0].destroyed, 'the first idle connection to close');
    await server.admin.publish(note());
    assert.equal((await stream.news()).data.changes.length, 1);
    await until(async () => (await metric(server, 'http_connections')) <= 10, 'the limit to hold');
  });

  it("answers that a user does not read hold only that user's share of memory", async (t) => {
    const server = await processWith(t, '--request-memory', '128M');
    await publishLarge(server);
    const [ann, bob] = await Promise.all(['ann', 'bob'].map((user) => server.token(user)));
    const stalled = await dial(t, server, get('/v1/users/ann/inbox', ann));
    const held = () => metric(server, 'http_request_memory_bytes');
    await until(async () => (await held()) > 20 * MIB, 'the answer to be held');

    await refused(server.client(ann).request('GET', '/v1/users/ann/inbox'), 503, /this user/);
    assert.equal((await server.client(ann).counts('ann')).total, 24);
    assert.equal((await server.client(bob).page('bob')).items.length, 24);
    stalled.destroy();
    await until(async () => (await held()) === 0, 'the memory to come back');
  });

  it('clients that reset while their writes wait leave nothing behind', async (t) => {
    const server = await processWith(t);
    const publishAndReset = async () => {
      const sockets = await Promise.all(names(20, '').map(() => dial(t, server, '')));
      for (const socket of sockets) {
        await new Promise((resolve) => socket.write(publication(server.adminKey), resolve));
        await nextTurn();
        socket.resetAndDestroy();
      }
    };
    for (let round = 0; round < 10; round++) {
      await publishAndReset();
    }
    await until(async () => (await metric(server, 'http_connections')) === 1, 'them to close');
    assert.equal(await metric(server, 'http_request_memory_bytes'), 0);
    assert.ok((await server.admin.counts('ann')).total > 0);
    await publishAndReset();
    await server.halt();
  });

  it('backups that are not read are limited, and end with their clients', async (t) => {
    const server = await processWith(t);
    await publishLarge(server);
    const stalled = [];
    for (let i = 0; i < 2; i++) {
      stalled.push(await dial(t, server, get('/v1/backup', server.adminKey)));
      await within(once(stalled[i], 'readable'), 'a backup to begin');
    }
    await refused(server.admin.request('GET', '/v1/backup'), 503, /backups/);
    stalled.forEach((socket) => socket.destroy());
    await until(
      async () => (await server.admin.request('GET', '/v1/backup')).status === 200,
      'room for a backup',
    );
  });

  it('clients that neither read nor send cannot keep the server from stopping', async (t) => {
    const server = await processWith(t);
    const cursor = await server.admin.cursor('ann');
    await publishLarge(server);
    const routes = ['/v1/backup', '/v1/users/ann/inbox', `/v1/users/ann/events?cursor=${cursor}`];
    await dial(t, server, 'POST /v1/notifications HTTP/1.1\r\n');
    for (const route of routes) {
      await within(once(await dial(t, server, get(route, server.adminKey)), 'readable'), route);
    }
    await server.halt();
  });

  it('a stream over HTTP/1.0, which proxies speak, is closed from either end', async (t) => {
    const patience = ['--idle-timeout', '1h', '--request-timeout', '1h'];
    const server = await processWith(t, '--threads', '1', ...patience);
    await dial(t, server, ''); // The oldest connection would be closed by the timeout's check.
    const open = (user) =>
      dial(t, server, get(`/v1/users/${user}/events`, server.adminKey).replace('1.1', '1.0'));
    const [ann, bob] = [await open('ann'), await open('bob')];
    let received = '';
    ann.on('data', (bytes) => (received += bytes));
    await until(() => received.includes('event: changes'), 'the first event');
    await within(once(bob, 'readable'), 'the first event');

    await server.admin.put('/v1/users/ann', { labels: ['new'] });
    await until(() => ann.destroyed, 'the stream to close');
    assert.match(received, /event: resync\ndata: .*\n\n$/);
    bob.resume().end();
    await until(() => bob.destroyed, 'the server to close its end');
  });

  it('a query may have hundreds of tags', async (t) => {
    const { admin } = await processWith(t);
    await admin.publish(note({ tags: ['tag699'] }));
    assert.equal((await admin.page('ann', { tag: names(700, 'tag') })).total, 1);
  });

  it('requests sent without waiting are answered in order', async (t) => {
    const server = await processWith(t);
    const pair = publication(server.adminKey) + get('/v1/users/ann/counts', server.adminKey);
    let received = '';
    (await dial(t, server, pair.repeat(3))).on('data', (bytes) => (received += bytes));
    await until(() => received.includes('"total":3'), 'the last answer');
    assert.equal(received.match(/(?<="(id|total)":)\d/g).join(''), '112233');
  });
});
