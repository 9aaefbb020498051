// The packed npm package, installed outside the checkout, in a Vite React page.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { cpSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { before, describe, it } from 'node:test';
import { promisify } from 'node:util';

import { temporaryFolder } from '../support/process.js';
import { ROOT, serverFor } from '../support/server.js';
import { InboxPage, launchChromium, newTab, serveSite } from '../web/browser.js';

// Vite 6 is the last to run on Debian 12's Node.
const PACKAGES = ['vite@6', 'react@19', 'react-dom@19', '@types/react@19', '@types/react-dom@19'];
const COMPILER = {
  strict: true,
  jsx: 'react-jsx',
  module: 'preserve',
  target: 'es2022',
  types: [],
};

describe('the npm package', () => {
  const app = temporaryFolder();
  const run = async (program, ...args) =>
    (await promisify(execFile)(program, args, { cwd: app })).stdout;

  before(async () => {
    cpSync(join(ROOT, 'tests/package/react-app'), app, { recursive: true });
    writeFileSync(join(app, 'package.json'), JSON.stringify({ private: true, type: 'module' }));
    writeFileSync(join(app, 'tsconfig.json'), JSON.stringify({ compilerOptions: COMPILER }));
    const [{ filename }] = JSON.parse(await run('npm', 'pack', '--json', join(ROOT, 'web')));
    await run('npm', 'install', '--no-audit', '--no-fund', `./${filename}`, ...PACKAGES);
  });

  it('has types that pass a strict compiler', async () => {
    const output = await run(join(ROOT, 'node_modules/.bin/tsc'), '--noEmit').catch(
      (e) => e.stdout,
    );
    assert.equal(output, '');
  });

  it('can be imported and rendered on a server', async () => {
    const script = `import 'belfry-client'; import 'belfry-client/react';
      import { createElement } from 'react'; import { renderToString } from 'react-dom/server';
      console.log(renderToString(createElement('belfry-inbox', { url: '/b', token: () => '' })));`;
    const html = await run(process.execPath, '--input-type=module', '-e', script);
    assert.equal(html, '<belfry-inbox url="/b"></belfry-inbox>\n');
  });

  it("works as the manual's component, in a page that is hydrated", async (t) => {
    const server = await serverFor(t);
    const manual = await readFile(join(ROOT, 'docs/bell.md'), 'utf8');
    const component = /```jsx\n(.*?)```/s.exec(manual)[1];
    cpSync(join(ROOT, 'tests/package/hydrated-app'), join(app, 'hydrated'), { recursive: true });
    writeFileSync(
      join(app, 'hydrated/bell.jsx'),
      component.replace('https://belfry.example.com', server.url),
    );
    const markup = await readFile(join(app, 'hydrated/index.html'), 'utf8');
    writeFileSync(join(app, 'hydrated/index.html'), markup.replace('SERVER', server.url));
    writeFileSync(
      join(app, 'hydrated/vite.config.js'),
      "export default { esbuild: { jsx: 'automatic' } };",
    );
    await run(join(app, 'node_modules/.bin/vite'), 'build', 'hydrated');

    const token = await server.token('ann');
    const site = await serveSite(async ({ pathname }) =>
      pathname === '/api/belfry-token'
        ? JSON.stringify({ token })
        : readFile(join(app, 'hydrated/dist', pathname)),
    );
    const browser = await launchChromium();
    const inbox = new InboxPage(await newTab(t, await browser.newContext()));
    t.after(() => browser.close().then(site.close));
    await server.admin.publish({ to: { users: ['ann'] }, title: 'Shipped', url: '/orders/7' });
    await inbox.page.goto(`${site.url}/index.html`);
    await inbox.badgeIs('1');
    await inbox.bell.click();
    await inbox.row('Shipped').click();
    await inbox.says('Routed to /orders/7');
  });

  it('works in a page built by Vite', async (t) => {
    await run(join(app, 'node_modules/.bin/vite'), 'build');
    const server = await serverFor(t);
    const site = await serveSite(({ pathname }) => readFile(join(app, 'dist', pathname)));
    const browser = await launchChromium();
    const page = await newTab(t, await browser.newContext({ locale: 'en-GB' }));
    t.after(() => browser.close().then(site.close));
    const settings = new URLSearchParams({ url: server.url, token: await server.token('ann') });
    await page.goto(`${site.url}/index.html?${settings}`);

    const inbox = new InboxPage(page);
    await inbox.says('0 unread at /');
    await server.admin.publish({ to: { users: ['ann'] }, title: 'Shipped', url: '/orders/7' });
    await inbox.says('1 unread at /');
    await inbox.badgeIs('1');
    await inbox.bell.click();
    await page.getByRole('heading', { name: 'Updates' }).waitFor();
    await inbox.row('Shipped').click();
    await inbox.says('0 unread at /orders/7');
  });
});
