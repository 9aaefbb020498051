// The nginx block of docs/operations.md and the EventSource sample of docs/sync.md, run as written.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, it } from 'node:test';

import { AdminClient, InboxStore, mirrorInbox, UserClient } from '../../web/src/index.js';
import { KIB, MIB, note } from '../http/helpers.js';
import { startDocumentedNginx } from '../support/nginx.js';
import { temporaryFolder } from '../support/process.js';
import { ROOT, startProcess } from '../support/server.js';
import { sleep, until } from '../support/wait.js';
import { InboxPage, launchChromium, newTab } from './browser.js';

let browser;
before(async () => (browser = await launchChromium()));
after(() => browser?.close());

/** Starts a server behind the documented proxy. `url` is the proxy's, with the base path. */
async function startProxiedServer(t) {
  const server = await startProcess({ flags: ['--base-path', '/belfry'] });
  t.after(() => server.stop());
  const nginx = await startDocumentedNginx(server.url);
  t.after(() => nginx.stop());
  const url = `${nginx.url}/belfry`;
  return { server, nginx, url, admin: new AdminClient({ url, adminKey: server.adminKey }) };
}

/** Opens a page on the proxy's origin. Across origins, CORS would hide the status of a 502. */
async function openPage(t, nginx) {
  const page = await newTab(t, browser);
  await page.goto(`${nginx.url}/blank`);
  return page;
}

/** Returns `getToken`, whose first token expires soon and whose later ones last, and `tokens`. */
function createTokenSource(server, firstTtlSeconds = 4) {
  const tokens = [];
  async function getToken() {
    const token = await server.token('ann', { ttlSeconds: tokens.length ? 3600 : firstTtlSeconds });
    tokens.push(token);
    return token;
  }
  return { getToken, tokens };
}

function waitForExpiry(token) {
  const { exp } = JSON.parse(Buffer.from(token.split('.')[1], 'base64url'));
  return sleep(Math.max(0, exp * 1000 - Date.now()) + 50);
}

/**
 * Stops the server until nginx has sent a 502 and `token` has expired. Meanwhile it publishes
 * "missed" to the same store, through a process that the proxy does not reach.
 */
async function restartWithMissedWrite({ server, nginx }, token) {
  await server.halt();
  await until(() => / 502 /.test(nginx.readLogs()), 'nginx to send a 502');
  const unproxied = await startProcess({ directory: server.directory });
  await unproxied.admin.publish(note({ title: 'missed' })).finally(() => unproxied.stop());
  await waitForExpiry(token);
  await server.start();
}

function assertNoTokenLogged(nginx, tokens) {
  const logs = nginx.readLogs();
  assert.match(logs, /\/belfry\/v1\/users\/ann\/events/);
  for (const token of tokens) {
    assert.ok(!logs.includes(token.split('.')[2]), `a token is in the logs:\n${logs}`);
  }
}

/** Runs the sample in `page`. Returns a function that reads the titles and resyncs it reported. */
async function runSample(page, { server, url }, getToken) {
  const markdown = readFileSync(join(ROOT, 'docs/sync.md'), 'utf8');
  const [, code] = /## Events.*?```js\n(.*?)```/s.exec(markdown);
  const { cursor } = await new UserClient({ url, token: await server.token('ann') }).page();
  await page.exposeFunction('getToken', getToken);
  await page.evaluate(`{
    ${code}
    globalThis.reports = [];
    globalThis.unsubscribe = subscribeToChanges({
      url: '/belfry', user: 'ann', cursor: '${cursor}', getToken,
      onChanges: ({ changes }) => reports.push(...changes.map(({ item }) => item.title)),
      onResync: () => reports.push('resync'),
    });
  }`);
  return async function waitForReport(lastReport) {
    await page.waitForFunction((last) => globalThis.reports.includes(last), lastReport);
    return page.evaluate(() => globalThis.reports);
  };
}

it('the sample resumes after a restart during which its token expires', async (t) => {
  const proxied = await startProxiedServer(t);
  const { getToken, tokens } = createTokenSource(proxied.server);
  const waitForReport = await runSample(await openPage(t, proxied.nginx), proxied, getToken);
  await proxied.admin.publish(note({ title: 'before' }));
  await waitForReport('before');
  await restartWithMissedWrite(proxied, tokens[0]);
  await proxied.admin.publish(note({ title: 'after' }));
  assert.deepEqual(await waitForReport('after'), ['before', 'missed', 'after']);
  assertNoTokenLogged(proxied.nginx, tokens);
});

it('the sample survives expiry, a failure of getToken and a 401, and reports a resync', async (t) => {
  const proxied = await startProxiedServer(t);
  const { server, admin, nginx } = proxied;
  const tokenFunctions = [
    () => server.token('ann', { ttlSeconds: 2 }),
    () => admin.publish(note({ title: 'missed' })).then(() => Promise.reject(new Error('offline'))),
    () => server.token('ann', { ttlSeconds: -600 }),
  ];
  const getToken = () => tokenFunctions.shift()?.() ?? server.token('ann');
  const waitForReport = await runSample(await openPage(t, nginx), proxied, getToken);
  await waitForReport('missed');
  assert.deepEqual(tokenFunctions, []);
  await admin.putUser('ann', { labels: ['staff'] });
  assert.deepEqual(await waitForReport('resync'), ['missed', 'resync']);
});

it('the bell resumes after a restart during which its token expires', async (t) => {
  const proxied = await startProxiedServer(t);
  const { getToken, tokens } = createTokenSource(proxied.server);
  const page = await openPage(t, proxied.nginx);
  await page.exposeFunction('getToken', getToken);
  await page.addScriptTag({ url: '/belfry/belfry.js' });
  await page.evaluate(() => {
    document.body.innerHTML = '<belfry-inbox url="/belfry" inline></belfry-inbox>';
    document.querySelector('belfry-inbox').token = globalThis.getToken;
  });
  const inbox = new InboxPage(page);
  await proxied.admin.publish(note({ title: 'before' }));
  await inbox.lists('before');
  await restartWithMissedWrite(proxied, tokens[0]);
  await inbox.lists('missed', 'before');
  await proxied.admin.publish(note({ title: 'after' }));
  await inbox.lists('after', 'missed', 'before');
  assertNoTokenLogged(proxied.nginx, tokens);
});

it('a store and a mirror resume after a restart during which their token expires', async (t) => {
  const proxied = await startProxiedServer(t);
  const { getToken, tokens } = createTokenSource(proxied.server);
  const client = new UserClient({ url: `${proxied.url}/`, token: getToken });
  const arrivals = [];
  let mirrored = [];
  const store = new InboxStore(client, { onArrive: ({ title }) => arrivals.push(title) });
  t.after(store.subscribe(() => {}));
  mirrorInbox(client, (items) => (mirrored = [...items.values()]), { signal: t.signal });
  await until(() => store.state.status === 'live', 'the store to connect');
  await proxied.admin.publish(note({ title: 'before' }));
  await restartWithMissedWrite(proxied, tokens[0]);
  await proxied.admin.publish(note({ title: 'after' }));
  await until(() => store.state.page?.total === 3 && mirrored.length === 3, 'both to resume');
  await until(() => arrivals.includes('after'), 'the last arrival');
  assert.deepEqual(arrivals, ['before', 'missed', 'after']);
});

it('the proxy forwards names unchanged, for the command line and JavaScript', async (t) => {
  const { server, url, admin } = await startProxiedServer(t);
  async function runCommand(...args) {
    const { status, stdout, stderr } = await server.run([...args, '--json', '--url', url]);
    assert.equal(status, 0, stderr);
    return JSON.parse(stdout);
  }
  await admin.putUser('ann', { labels: ['kept'] });
  for (const name of ['order/7', '/ann', 'https://a.example//b?c#d', 'a\\b %2F é', 'a..b/.c']) {
    const { id } = await admin.replace(name, note());
    assert.equal((await admin.notification({ key: name })).id, id);
    assert.equal((await runCommand('user', 'set', name, '--label', 'new')).id, name);
    assert.deepEqual((await admin.user(name)).labels, ['new']);
  }
  assert.deepEqual((await admin.user('ann')).labels, ['kept']);
  const backup = await server.run(['backup', join(temporaryFolder(), 'copy'), '--url', `${url}/`]);
  assert.equal(backup.status, 0, backup.stderr);
});

it('the proxy forwards 32 KiB of headers and a large body', async (t) => {
  const { server, url } = await startProxiedServer(t);
  const response = await fetch(`${url}/v1/notifications`, {
    method: 'POST',
    headers: { authorization: `Bearer ${server.adminKey}`, cookie: 'a='.padEnd(31.5 * KIB, 'x') },
    body: JSON.stringify(note()).padEnd(2 * MIB),
  });
  assert.equal(response.status, 201, await response.text());
});

it('the proxy logs no token of a request that it rejects itself', async (t) => {
  const { server, nginx, url } = await startProxiedServer(t);
  const token = await server.token('ann');
  const response = await fetch(`${url}/v1/users/ann/events?token=${token}`, {
    headers: { cookie: 'a='.padEnd(41 * KIB, 'x') },
  });
  assert.equal(response.status, 400);
  await until(() => / 400 /.test(nginx.readLogs()), 'nginx to log the request');
  assertNoTokenLogged(nginx, [token]);
});
