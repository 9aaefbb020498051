// Request headers: their size limits, their memory cost, and message framing.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { describe, it } from 'node:test';

import { Client } from '../support/client.js';
import { startNginx } from '../support/nginx.js';
import { ADMIN_KEY, BELFRY_BIN, serverFor, sharedServer, startProcess } from '../support/server.js';
import { sleep, until, within } from '../support/wait.js';
import { KIB, names, note, refused } from './helpers.js';
import { openStream } from './streams.js';

const shared = sharedServer({}, startProcess);

const BODY = JSON.stringify(note());
const CHUNK = `${BODY.length.toString(16)}\r\n${BODY}\r\n`;

/** A Cookie value of about `bytes`, in cookies of 100 bytes. */
const makeCookies = (bytes) =>
  names(Math.floor(bytes / 100), 'c')
    .map((name) => `${name}=`.padEnd(98, 'x'))
    .join('; ');

const formatHead = (requestLine, lines) =>
  [
    `${requestLine} HTTP/1.1`,
    'Host: belfry',
    `Authorization: Bearer ${ADMIN_KEY}`,
    ...lines,
    '',
    '',
  ].join('\r\n');

const formatPublish = (api, lines, body = BODY) =>
  formatHead(`POST /v1/notifications?tenant=${api.tenant}`, lines) + body;

/** Sends `text` on a new connection and returns all that arrives until the server closes it. */
async function sendRaw(server, text) {
  const socket = connect(server.port, '127.0.0.1').on('error', () => {});
  let received = '';
  socket.on('data', (bytes) => (received += bytes)).write(text);
  await within(new Promise((resolve) => socket.on('close', resolve)), 'the connection to close');
  return received;
}

const parseStatuses = (text) =>
  [...text.matchAll(/HTTP\/1\.1 (\d{3})/g)].map(([, status]) => Number(status));

/** Asserts that a read, a write and a stream all work with these headers. */
async function assertServed(t, api, headers) {
  const id = await api.publish(note());
  const stream = await openStream(t, api, 'ann', { headers });
  await stream.next();
  const body = { set: { read: true }, ids: [id] };
  await api.call('POST', '/v1/users/ann/marks', { body, headers });
  assert.equal((await api.call('GET', '/v1/users/ann/counts', { headers })).unread, 0);
  assert.equal((await stream.news()).data.counts.unread, 0);
}

describe('32 KiB of headers', () => {
  it('work as cookies, on a connection whose earlier requests were small', (t) =>
    assertServed(t, shared.tenant(), {
      cookie: makeCookies(32 * KIB),
      origin: 'https://app.example',
    }));

  it('work as 90 fields', (t) => {
    const fields = names(90, 'x-field-').map((name) => [name, 'x'.repeat(345)]);
    return assertServed(t, shared.tenant(), Object.fromEntries(fields));
  });

  const proxySettings = {
    'one connection for each request': '',
    'upstream HTTP/1.1': 'proxy_http_version 1.1; proxy_set_header Connection "";',
  };
  for (const [name, settings] of Object.entries(proxySettings)) {
    it(`work through nginx with ${name}`, async (t) => {
      const nginx = await startNginx([shared.server.url], settings);
      t.after(() => nginx.stop());
      const api = new Client(nginx.url, ADMIN_KEY, { tenant: shared.tenant().tenant });
      for (const bytes of [3000, 3700, 3900, 4200, 5500, 8000]) {
        await assertServed(t, api, { cookie: makeCookies(bytes) });
      }
      // nginx accepts four header lines of 8 KiB by default.
      const large = names(3, 'x-field-').map((field) => [field, 'x'.repeat(8000)]);
      await assertServed(t, api, { cookie: makeCookies(8000), ...Object.fromEntries(large) });
    });
  }
});

describe('headers over the limit', () => {
  const padding = (bytes) => `Cookie: a=${'x'.repeat(bytes)}`;
  const contentLength = `Content-Length: ${BODY.length}`;
  const lastRequest = formatHead('GET /healthz', ['Connection: close']);
  const formats = {
    headers: (api, bytes) => formatPublish(api, [contentLength, padding(bytes)]),
    'leading empty lines': (api, bytes) => '\n'.repeat(bytes) + formatPublish(api, [contentLength]),
    trailers: (api, bytes) =>
      formatPublish(api, ['Transfer-Encoding: chunked'], `${CHUNK}0\r\n${padding(bytes)}\r\n\r\n`),
  };
  for (const [name, format] of Object.entries(formats)) {
    it(`never leave a write applied without a response: ${name}`, async () => {
      const api = shared.tenant();
      const statuses = [];
      for (let bytes = 37 * KIB; bytes < 41 * KIB; bytes += 23) {
        // The pipelined requests compete with the response for the connection's memory.
        const received = await sendRaw(shared.server, format(api, bytes) + lastRequest.repeat(40));
        statuses.push(parseStatuses(received)[0]);
      }
      const createdCount = statuses.filter((status) => status === 201).length;
      assert.ok(createdCount > 0 && statuses.includes(431));
      assert.equal((await api.counts('ann')).total, createdCount);
    });
  }

  it('get 431 in JSON with CORS, if they are too many or slightly too large', async () => {
    const cases = [
      [{ cookie: makeCookies(38.5 * KIB) }, /--header-memory/],
      [Object.fromEntries(names(100, 'x-').map((name) => [name, '1'])), /header fields/],
    ];
    for (const [fields, pattern] of cases) {
      const headers = { ...fields, origin: 'https://app.example' };
      const request = shared.server.admin.request('GET', '/v1/users/ann/counts', { headers });
      assert.equal(
        (await refused(request, 431, pattern)).headers['access-control-allow-origin'],
        '*',
      );
    }
  });

  it('are counted in the metrics, and logged without their content', async (t) => {
    const cases = [
      [431, formatHead('GET /healthz', [padding(39 * KIB)])],
      [431, formatHead('GET /healthz', [padding(200 * KIB)])],
      [414, formatHead(`GET /healthz?${'x'.repeat(40 * KIB)}`, []).slice(0, 40 * KIB)],
    ];
    for (const [status, request] of cases) {
      const server = await serverFor(t, {}, startProcess);
      assert.deepEqual(parseStatuses(await sendRaw(server, request)), [status]);
      const { text } = await server.admin.request('GET', '/metrics');
      assert.match(text, new RegExp(`^belfry_http_requests_total{.*status="${status}"} 1$`, 'm'));
      await server.halt();
      assert.match(server.log, new RegExp(`"warn".*--header-memory.*"status":${status}`));
      assert.doesNotMatch(server.log, /xxx/);
    }
  });

  it('are accepted with a larger --header-memory', async (t) => {
    const server = await serverFor(t, { flags: ['--header-memory', '128K'] }, startProcess);
    await assertServed(t, server.admin, { cookie: makeCookies(120 * KIB) });
  });
});

describe('an idle connection', () => {
  const isSanitized = /__[at]san_init/.test(readFileSync(BELFRY_BIN, 'latin1'));
  const readResidentKiB = ({ pid }) =>
    Number(/RssAnon:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]);

  for (const route of ['counts', 'events']) {
    it(`holds under 16 KiB after GET ${route}`, { skip: isSanitized }, async (t) => {
      const connectionCount = 500;
      const server = await serverFor(t, { flags: ['--threads', '1'] }, startProcess);
      const initialKiB = readResidentKiB(server);
      for (let i = 0; i < connectionCount; i++) {
        const socket = connect(server.port, '127.0.0.1').on('error', () => {});
        t.after(() => socket.destroy());
        socket.write(formatHead(`GET /v1/users/ann/${route}`, []));
        await within(once(socket, 'data'), 'a response');
      }
      const isTrimmed = () => readResidentKiB(server) - initialKiB < 16 * connectionCount;
      await until(isTrimmed, 'the release of unused pages');
    });
  }

  it('keeps a partly received request when its unused pages are released', async (t) => {
    const api = shared.tenant();
    const lines = [`Cookie: ${makeCookies(20 * KIB)}`, `Content-Length: ${BODY.length}`];
    const request = formatPublish(api, lines);
    const socket = connect(shared.server.port, '127.0.0.1');
    t.after(() => socket.destroy());
    let received = '';
    socket.on('data', (bytes) => (received += bytes));
    socket.write(formatHead('GET /healthz', []) + request.slice(0, 15 * KIB));
    await sleep(1500);
    socket.write(request.slice(15 * KIB));
    await until(() => parseStatuses(received).length === 2, 'both responses');
    assert.deepEqual(parseStatuses(received), [200, 201]);
  });
});

describe('ambiguous framing', () => {
  const length = `Content-Length: ${BODY.length}`;
  const chunked = 'Transfer-Encoding: chunked';
  const chunkedBody = `${CHUNK}0\r\n\r\n`;
  const cases = {
    'conflicting Content-Length headers': [[length, 'content-length: 5'], BODY],
    'a Content-Length of 0 and another': [['Content-Length: 0', length], ''],
    'a list in Content-Length': [[`${length}, 5`], BODY],
    'Content-Length with Transfer-Encoding': [[length, chunked], chunkedBody],
    'a repeated Transfer-Encoding': [[chunked, chunked], chunkedBody],
    'an unsupported Transfer-Encoding': [['Transfer-Encoding: gzip, chunked'], chunkedBody],
    'whitespace after a header name': [[length, 'Transfer-Encoding : chunked'], BODY],
    'a folded Transfer-Encoding': [[length, 'Transfer-Encoding:', ' chunked'], BODY],
  };
  for (const [name, [lines, body]] of Object.entries(cases)) {
    it(`${name} gets 400 and closes the connection`, async () => {
      const api = shared.tenant();
      const requests = formatPublish(api, lines, body) + formatPublish(api, [length]);
      const statuses = parseStatuses(await sendRaw(shared.server, requests));
      assert.deepEqual([...new Set(statuses)], [400]);
      assert.equal((await api.counts('ann')).total, 0);
    });
  }

  it('does not include identical Content-Length headers', async () => {
    const request = formatPublish(shared.tenant(), [length, length, 'Connection: close']);
    assert.deepEqual(parseStatuses(await sendRaw(shared.server, request)), [201]);
  });
});
