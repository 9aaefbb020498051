// The element stays true to the server, whatever happens to the connection.

import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { until } from '../support/wait.js';
import { sharedStage } from './browser.js';

/** Holds back the requests that match, until the result is called. */
async function hold(page, pattern) {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  await page.route(pattern, (route) => released.then(() => route.continue()));
  return release;
}

describe('a live inbox', () => {
  const scene = sharedStage();

  it('shows arrivals, edits and retractions, and two devices agree', async (t) => {
    const { admin, open, send, device } = scene(t);
    const laptop = await open();
    const phone = await open({ type: 'text/javascript', device: await device() });
    await laptop.says('No notifications yet');
    const [first, second] = await send('One', 'Two', 'Three');
    await phone.listsUnread('Three', 'Two', 'One');
    await laptop.act('Three', 'Mark as read');
    await phone.listsUnread('Two', 'One');
    await admin.edit(first, { title: 'Edited' });
    await admin.retract(second);
    await laptop.lists('Three', 'Edited');
    await phone.lists('Three', 'Edited');
  });

  it('marks all at once, and leaves unread what arrives meanwhile', async (t) => {
    const { admin, open, send } = scene(t);
    await send('Old');
    const inbox = await open();
    await inbox.listsUnread('Old');
    const release = await hold(inbox.page, '**/marks');
    await inbox.button('Mark all as read').click();
    await inbox.listsUnread();
    await send('New');
    release();
    await inbox.listsUnread('New');
    const unread = await admin.items('ann', { status: 'unread' });
    assert.deepEqual(
      unread.map((item) => item.title),
      ['New'],
    );
  });

  it('undoes a mark that fails, and says so', async (t) => {
    const { open, send } = scene(t);
    await send('Kept');
    const inbox = await open();
    await inbox.page.route('**/marks', (route) => route.abort());
    await inbox.act('Kept', 'Delete');
    await inbox.says('That change could not be saved.');
    await inbox.listsUnread('Kept');
  });

  it('says that it is offline, and catches up after a restart', async (t) => {
    const { server, open, send } = scene(t);
    await send('Before');
    const inbox = await open();
    await inbox.lists('Before');
    await server.halt();
    await inbox.says('Offline').finally(() => server.start());
    await send('After');
    await inbox.lists('After', 'Before');
    await inbox.page.getByText('Offline').waitFor({ state: 'detached' });
  });

  it('reloads when a label is taken away or given', async (t) => {
    const { admin, open, send } = scene(t);
    await admin.putUser('ann', { labels: ['staff'] });
    await send('Public', { title: 'Internal', to: { match: 'staff' } });
    const inbox = await open();
    await inbox.lists('Internal', 'Public');
    await admin.putUser('ann', { labels: [] });
    await inbox.lists('Public');
    await admin.putUser('ann', { labels: ['staff'] });
    await inbox.lists('Internal', 'Public');
  });

  it('asks for a new token when one expires', async (t) => {
    const { token, open, send } = scene(t);
    const inbox = await open({ token: '' });
    let calls = 0;
    await inbox.page.exposeFunction('getToken', () => token({ ttlSeconds: calls++ ? 3600 : 2 }));
    await inbox.element.evaluate((element) => (element.token = globalThis.getToken));
    await until(() => calls === 2, 'a second token');
    await send('Later');
    await inbox.lists('Later');
    assert.equal(calls, 2);
  });

  it('reports a dead token, and follows the token to another user or none', async (t) => {
    const { token, open, send } = scene(t);
    await send(...['ann', 'bob'].map((user) => ({ title: `For ${user}`, to: { users: [user] } })));
    const inbox = await open({ token: await token({ ttlSeconds: -60 }) });
    const use = (value) => inbox.element.evaluate((node, value) => (node.token = value), value);
    await inbox.says('Your session has ended');
    await use(await token());
    await inbox.lists('For ann');
    await use(await token({}, 'bob'));
    await inbox.lists('For bob');
    await use(null);
    await inbox.lists();
  });

  it('hides one user while the next token is awaited, and waits for no stale function', async (t) => {
    const { token, open, send } = scene(t);
    await send('For all');
    const inbox = await open();
    await inbox.lists('For all');
    await inbox.element.evaluate((node) => {
      globalThis.heard = [];
      node.addEventListener('belfry-arrive', ({ detail }) =>
        globalThis.heard.push(detail.item.title),
      );
      const { parse } = JSON;
      JSON.parse = (text) => ((globalThis.received ||= text.includes('For ann')), parse(text));
      node.token = () => new Promise(() => {});
    });
    await inbox.lists();
    await send({ title: 'For ann', to: { users: ['ann'] } });
    await inbox.page.waitForFunction(() => globalThis.received);
    await inbox.element.evaluate((node, value) => (node.token = value), await token({}, 'bob'));
    await inbox.lists('For all');
    assert.deepEqual(await inbox.page.evaluate(() => globalThis.heard), []);

    const late = await open({ token: '' });
    await late.element.evaluate((node) => (node.token = () => new Promise(() => {})));
    await late.element.evaluate((node, value) => (node.token = value), await token());
    await late.lists('For ann', 'For all');
  });

  it('marks a link read though an earlier mark is still unanswered', async (t) => {
    const { admin, open, send } = scene(t);
    await send({ title: 'Link', url: '/elsewhere' });
    const holdFirstMark = () => {
      const { fetch } = globalThis;
      let marks = 0;
      globalThis.fetch = (url, options) =>
        `${url}`.endsWith('/marks') && marks++ === 0 ? new Promise(() => {}) : fetch(url, options);
    };
    const inbox = await open({ prepare: (page) => page.addInitScript(holdFirstMark) });
    await inbox.row('Link').click();
    await until(async () => (await admin.counts('ann')).unread === 0, 'the mark');
  });

  it('puts a mute back as the server has it, after several that fail', async (t) => {
    const { open, send } = scene(t);
    await send({ title: 'Tagged', tags: ['news'] });
    const inbox = await open();
    await inbox.lists('Tagged');
    await inbox.button('Mute topics').click();
    const control = inbox.page.getByRole('switch');
    await control.waitFor();
    const held = [];
    await inbox.page.route('**/mutes', (route) => held.push(route));
    await control.click();
    await control.click();
    for (const attempt of [0, 1]) {
      await (await until(() => held[attempt], 'a request')).abort();
    }
    await inbox.says('That change could not be saved.');
    await inbox.page.evaluate(() => new Promise((done) => setTimeout(done, 100)));
    assert.equal(await control.isChecked(), true);
  });

  for (const [fate, handle] of [
    ['refused', (route) => route.abort()],
    ['held back', () => {}],
  ]) {
    it(`falls back to long polling when the stream is ${fate}`, async (t) => {
      const { open, send } = scene(t);
      let polling;
      const inbox = await open({
        prepare(page) {
          polling = page.waitForRequest(/wait=25/);
          return page.route('**/events*', handle);
        },
      });
      await polling;
      await send('Polled');
      await inbox.lists('Polled');
    });
  }

  it('keeps ten tabs live on one stream, as its holder closes, freezes or hangs', async (t) => {
    const { open, send } = scene(t);
    const streams = new Set();
    const prepare = (page) => {
      page.on('request', (request) => request.url().includes('/events') && streams.add(request));
      page.on('requestfailed', (request) => streams.delete(request));
    };
    const holders = () =>
      [...streams].map((one) => one.frame().page()).filter((p) => !p.isClosed());
    const tabs = new Map();
    const allShow = (count) => Promise.all([...tabs.values()].map((tab) => tab.badgeIs(count)));

    /** Takes the tab that holds the one stream out of those that must stay live. */
    async function takeHolder() {
      const [page] = await until(() => holders().length === 1 && holders(), 'a single stream');
      tabs.delete(page);
      return page;
    }

    while (tabs.size < 10) {
      const tab = await open({ prepare, attributes: '' });
      tabs.set(tab.page, tab);
    }
    const [first] = tabs.keys();
    assert.equal(await first.evaluate(() => navigator.locks), undefined);
    await send('One');
    await allShow('1');

    await (await takeHolder()).close();
    await send('Two');
    await allShow('2');

    // Playwright keeps every tab visible, and so unfrozen. Freezing is this event, then a hang.
    await (await takeHolder()).evaluate(() => document.dispatchEvent(new Event('freeze')));
    await until(() => tabs.has(holders()[0]), 'another holder');

    const hung = await takeHolder();
    const debug = await hung.context().newCDPSession(hung);
    await debug.send('Debugger.enable');
    await debug.send('Debugger.pause');
    await send('Three');
    await allShow('3');
    await debug.send('Debugger.disable');
    await hung.locator('.badge', { hasText: '3' }).waitFor();
    await takeHolder();
  });
});
