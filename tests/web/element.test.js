// What a user can do with the element, and what an application can do to it.

import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { until } from '../support/wait.js';
import { sharedStage, violations } from './browser.js';

const PHONE = { viewport: { width: 320, height: 568 }, hasTouch: true, isMobile: true };

const numbered = (count, from = 1) => Array.from({ length: count }, (_, i) => `Item ${from + i}`);

describe('<belfry-inbox>', () => {
  const scene = sharedStage();

  it('has an exact badge that clears on opening, and works by keyboard', async (t) => {
    const { admin, open, send } = scene(t);
    await send(...numbered(123));
    const inbox = await open({ attributes: 'page-size="2"' });
    const press = async (...keys) => {
      for (const key of keys) {
        await inbox.page.keyboard.press(key);
      }
    };
    await inbox.badgeIs('123');
    await press('Tab', 'Enter');
    await inbox.listsUnread('Item 123', 'Item 122');
    await inbox.page.locator('[role=dialog]:focus').waitFor();
    await press('Tab', 'Tab', 'Tab', 'Tab', 'ArrowRight');
    await inbox.page.getByRole('tab', { name: 'Unread 123', selected: true }).waitFor();
    await inbox.lists('Item 123', 'Item 122');
    await press('Tab', 'ArrowDown', 'Enter');
    await inbox.lists('Item 123', 'Item 121');
    await inbox.page.locator('.title:focus').waitFor();
    await press('Escape');
    await inbox.page.locator('[part=bell][aria-expanded=false]:focus').waitFor();
    await inbox.badgeIs('');
    const { unread, unseen } = await admin.counts('ann');
    assert.deepEqual({ unread, unseen }, { unread: 122, unseen: 0 });
  });

  it('reads, archives and deletes one or several, in tabs', async (t) => {
    const { admin, open, send } = scene(t);
    await send('A', 'B', { title: 'C', tags: ['constructor'] }, 'D');
    const inbox = await open();
    await inbox.act('D', 'Archive');
    await inbox.tab('constructor').click();
    await inbox.lists('C');
    await inbox.button('Mark all as read').click();
    await inbox.tab('Unread').click();
    await inbox.lists('B', 'A');
    await inbox.tab('Archived').click();
    await inbox.act('D', 'Unarchive');
    await inbox.says('Nothing archived');
    await inbox.tab('All').click();
    await inbox.act('C', 'Mark as unread');
    await inbox.button('Select several').click();
    await inbox.page.getByLabel('Select all on this page').check();
    await inbox.row('C').locator('time').click();
    await inbox.says('3 selected');
    await inbox.button('Delete').click();
    await inbox.listsUnread('C');
    await until(async () => (await admin.counts('ann')).total === 1, 'the deletion');
    assert.equal((await admin.counts('ann')).unread, 1);
  });

  it('deletes one item for a double click', async (t) => {
    const { open, send } = scene(t);
    await send('A', 'B', 'C');
    const inbox = await open();
    await inbox.row('C').getByRole('button', { name: 'Delete' }).dblclick({ delay: 20 });
    await inbox.lists('B', 'A');
  });

  it('unfolds long text in the Unread tab before it marks it, and leaves a safe focus', async (t) => {
    const { open, send } = scene(t);
    await send({ title: 'Long', body: 'words '.repeat(500) });
    const inbox = await open();
    await inbox.tab('Unread').click();
    await inbox.row('Long').locator('.title').press('Enter');
    await inbox.page.locator('li.expanded.unread').waitFor();
    await inbox.page.keyboard.press('Enter');
    await inbox.says('You’re all caught up');
    await inbox.page.locator('[role=tab]:focus').waitFor();
  });

  it('announces each arrival, and shows its list in a short window', async (t) => {
    const { open, send, device } = scene(t);
    const short = await device({ viewport: { width: 667, height: 240 } });
    const inbox = await open({ attributes: '', device: short });
    await inbox.bell.click();
    await inbox.says('No notifications yet');
    await until(async () => {
      await send('Same');
      return inbox.page.locator('[aria-live] span').count();
    }, 'an announcement');
    const first = await inbox.page.locator('[aria-live] span').elementHandle();
    await send('Same');
    await until(() => first.evaluate((node) => !node.isConnected), 'a new announcement');
    assert.ok((await inbox.page.getByRole('tabpanel').boundingBox()).height > 80);
  });

  it('mutes a tag, and keeps mutes made elsewhere', async (t) => {
    const { admin, open, send } = scene(t);
    await send('Plain', { title: 'Noisy', tags: ['noise'] });
    const inbox = await open();
    await inbox.lists('Noisy', 'Plain');
    await inbox.button('Mute topics').click();
    await inbox.says('Topics that you switch off');
    await admin.mute('ann', ['elsewhere']);
    await inbox.page.getByRole('switch', { name: 'noise' }).uncheck();
    await inbox.button('Back').click();
    await inbox.lists('Plain');
    assert.deepEqual((await admin.user('ann')).muted.sort(), ['elsewhere', 'noise']);
  });

  it('jumps to page 1,000 of 100,000 items', async (t) => {
    const { open, send } = scene(t);
    for (let from = 1; from < 100_000; from += 10_000) {
      await send(...numbered(10_000, from));
    }
    const inbox = await open({ attributes: '' });
    await inbox.badgeIs('100,000');
    await inbox.bell.click();
    await inbox.page.getByLabel('Go to page').fill('1000');
    await inbox.page.keyboard.press('Enter');
    await inbox.lists(...numbered(20, 80_001).reverse());
    await inbox.button('Page 5,000').click();
    await inbox.lists(...numbered(20).reverse());
  });

  it('steps back when the last page empties', async (t) => {
    const { open, send } = scene(t);
    await send('Old', 'New');
    const inbox = await open({ attributes: 'inline page-size="1"' });
    await inbox.button('Next page').click();
    await inbox.act('Old', 'Delete');
    await inbox.lists('New');
  });

  it('shows markup as text, and links only to relative and http(s) addresses', async (t) => {
    const { open, send } = scene(t);
    const markup = '<img src=x onerror=alert(1)></li><b>$& {title}';
    const safe = ['/orders/7', 'orders?x=1', '#top', 'https://example.com/', 'HTTP://example.com'];
    const unsafe = ['javascript:alert(1)', ' JaVa\tScript:alert(1)', 'data:text/html,x', 'http://'];
    await send(...[...safe, ...unsafe].map((url) => ({ title: 'Link', url })));
    await send({ title: markup, body: markup, tags: [markup] });
    const inbox = await open();
    await inbox.lists(markup, ...Array(9).fill('Link'));
    assert.equal(await inbox.page.locator('[part=body]').textContent(), markup);
    assert.equal(await inbox.page.locator('[part=tag]').textContent(), markup);
    assert.equal(await inbox.page.locator('img, b').count(), 0);
    const links = inbox.page.getByRole('link');
    const targets = await links.evaluateAll((all) => all.map((one) => one.getAttribute('href')));
    assert.deepEqual(targets, safe.reverse());
  });

  it('lets a router take a click, and otherwise follows the link', async (t) => {
    const { admin, open, send } = scene(t);
    await send({ title: 'Followed', url: '/followed' }, { title: 'Routed', url: '/routed' });
    const { page, element } = await open();
    await element.evaluate((inbox) => {
      const route = (event) => {
        event.preventDefault();
        location.hash = `${event.detail.item.title}${event.detail.url}`;
      };
      inbox.addEventListener('belfry-click', route, { once: true });
    });
    await page.getByRole('link', { name: 'Routed' }).click();
    await page.waitForURL(/#Routed\/routed$/);
    await page.getByRole('link', { name: 'Followed' }).click();
    await page.waitForURL('**/followed');
    await until(async () => (await admin.counts('ann')).unread === 0, 'both to be read');
  });

  it('can be opened before it is in the document, and removed by a click', async (t) => {
    const { open, send } = scene(t);
    await send({ title: 'Leave', url: '/away' });
    const inbox = await open({ attributes: '' });
    await inbox.badgeIs('1');
    await inbox.element.evaluate(async (element) => {
      element.remove();
      element.open = true;
      await new Promise((resolve) => setTimeout(resolve));
      document.body.append(element);
      element.addEventListener('belfry-click', (event) => {
        event.preventDefault();
        element.remove();
      });
    });
    await inbox.row('Leave').click();
    await inbox.element.waitFor({ state: 'detached' });
  });

  it('takes other words, another locale and a theme', async (t) => {
    const { open, send } = scene(t);
    await send({
      title: 'Hallo',
      tags: ['review'],
      time: new Date(Date.now() - 2.5 * 3_600_000).toISOString(),
    });
    const inbox = await open({ attributes: 'inline lang="de" theme="dark"' });
    await inbox.element.evaluate((element) => {
      element.strings = { title: () => 'Mitteilungen', tags: { review: 'Prüfung' } };
      element.style.setProperty('--belfry-text', 'rgb(1, 2, 3)');
    });
    await inbox.says('vor 2 Stunden');
    await inbox.tab('Prüfung').waitFor();
    const heading = inbox.page.getByRole('heading', { name: 'Mitteilungen' });
    const style = await heading.evaluate((node) => ({ ...getComputedStyle(node) }));
    assert.deepEqual([style.color, style.colorScheme], ['rgb(1, 2, 3)', 'dark']);
  });

  for (const [name, options] of [
    ['in the light'],
    ['in the dark on a phone', { colorScheme: 'dark', ...PHONE }],
  ]) {
    it(`fits the window and passes axe-core ${name}`, async (t) => {
      const { open, send, device } = scene(t);
      await send('A', { title: 'B'.repeat(300), body: 'Body', tags: ['tag'], url: '/b' }, 'C');
      const inbox = await open({
        attributes: 'page-size="2"',
        device: options && (await device(options)),
      });
      const passes = async () => assert.deepEqual(await violations(inbox.page), []);
      await inbox.badgeIs('3');
      await passes();
      await inbox.bell.click();
      await inbox.act('C', 'Mark as read');
      await passes();
      const box = await inbox.page.getByRole('dialog').boundingBox();
      const { width, height } = inbox.page.viewportSize();
      assert.ok(box.x >= 0 && box.x + box.width <= width && box.y + box.height <= height);

      await inbox.button('Select several').click();
      await inbox.row('C').click();
      await passes();
      await inbox.button('Close').click();
      await inbox.button('Mute topics').click();
      await inbox.says('Topics that you switch off');
      await passes();
      await inbox.page.route('**/mutes', (route) => route.abort());
      await inbox.page.getByRole('switch').click();
      await inbox.button('Back').click();
      await inbox.tab('Archived').click();
      await Promise.all([inbox.says('Nothing archived'), inbox.says('could not be saved')]);
      await passes();
    });
  }
});
