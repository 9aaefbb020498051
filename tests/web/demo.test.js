import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { after, before, describe, it } from 'node:test';
import { promisify } from 'node:util';

import { temporaryFolder } from '../support/process.js';
import { ADMIN_KEY, runBelfry, serverFor, spawnBelfry } from '../support/server.js';
import { launchChromium, newTab, violations } from './browser.js';

describe('belfry demo', () => {
  const scratch = temporaryFolder();
  let demo, url;
  before(async () => {
    demo = spawnBelfry(['demo', '--listen', '127.0.0.1:0'], { env: { TMPDIR: scratch } });
    [, url] = await demo.printed(/listening on (\S+)\n[^]*Ctrl-C/);
  });
  after(() => demo.child.kill());

  it('shows a broadcast, a read on a second device, and a label taken away', async (t) => {
    const browser = await launchChromium();
    const page = await newTab(t, await browser.newContext({ locale: 'en-GB' }));
    t.after(() => browser.close());
    await page.goto(url);
    const [laptop, phone, ben, cleo] = await page.locator('section').all();
    const row = (section, hasText) => section.locator('li', { hasText });

    await cleo.getByRole('button', { name: 'Notifications, 180 new' }).waitFor();
    await page.getByRole('button', { name: 'Send' }).click();
    await row(ben, 'Version 2.4').waitFor();
    await cleo.getByRole('button', { name: 'Notifications, 181 new' }).waitFor();
    await row(phone, 'Unread: Version 2.4').waitFor();
    await row(laptop, 'Version 2.4').click();
    await row(phone, 'Unread: Version 2.4').waitFor({ state: 'detached' });

    await row(phone, 'Only the security team').waitFor();
    await laptop.getByRole('switch', { name: 'team:security' }).uncheck();
    await row(phone, 'Only the security team').waitFor({ state: 'detached' });
    assert.deepEqual(await violations(page), []);
  });

  it('prints commands that work', async () => {
    const commands = demo.stdout.match(/^ {2}.*/gm).join('\n');
    const { stdout } = await promisify(execFile)('sh', ['-ec', commands]);
    assert.match(stdout, /Welcome to Belfry[^]*"unread":\d+/);
  });

  it('does not take the admin key of a real server from the environment', async () => {
    const { adminKey } = await (await fetch(`${url}/demo.json`)).json();
    assert.ok(demo.stdout.includes(adminKey));
    assert.notEqual(adminKey, ADMIN_KEY);
  });

  it('deletes its store when it stops', async () => {
    assert.equal(readdirSync(scratch).length, 1);
    demo.child.kill('SIGINT');
    const { status, stderr } = await demo.wait();
    assert.equal(status, 0, stderr);
    assert.deepEqual(readdirSync(scratch), []);
  });

  it('listens only on loopback', async () => {
    const { status, stderr } = await runBelfry(['demo', '--listen', '0.0.0.0:0']);
    assert.equal(status, 1);
    assert.match(stderr, /only on loopback/);
  });

  it('is no part of serve', async (t) => {
    const server = await serverFor(t);
    for (const path of ['/', '/demo.js', '/demo.json']) {
      assert.equal((await fetch(server.url + path)).status, 404);
    }
  });
});
