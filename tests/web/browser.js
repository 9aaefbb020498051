// Chromium, a Belfry server, and an application's site on another origin.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { after, before } from 'node:test';

import axe from 'axe-core';
import { chromium } from 'playwright-core';

import { sharedServer } from '../support/server.js';

const PATIENCE_MS = 60_000;

// Not localhost, so its pages are no secure context, like any other on plain http.
const SITE_HOST = 'app.test';

export function launchChromium() {
  return chromium.launch({
    executablePath:
      process.env.CHROMIUM ?? execFileSync('sh', ['-c', 'command -v chromium']).toString().trim(),
    args: [
      '--disable-gpu',
      '--disable-quic',
      '--no-proxy-server',
      `--host-resolver-rules=MAP ${SITE_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1`,
    ],
  });
}

/** A tab that closes with the test `t`, and fails it on any uncaught error. */
export async function newTab(t, device) {
  const page = await device.newPage();
  const errors = [];
  page.setDefaultTimeout(PATIENCE_MS);
  page.on('pageerror', (error) => errors.push(error));
  t.after(async () => {
    await page.close();
    assert.deepEqual(errors, []);
  });
  return page;
}

/** What axe-core finds wrong with the page as it is now. */
export async function violations(page) {
  await page.evaluate(`globalThis.axe || (() => { ${axe.source} })()`);
  const results = await page.evaluate(() => globalThis.axe.run({ resultTypes: ['violations'] }));
  return results.violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`);
}

/** A page's one <belfry-inbox>, as its user meets it. */
export class InboxPage {
  constructor(page) {
    this.page = page;
    this.element = page.locator('belfry-inbox');
    this.bell = page.locator('[part=bell]');
  }

  button = (name) => this.page.getByRole('button', { name, exact: true });
  tab = (name) => this.page.getByRole('tab', { name });
  row = (title) => this.page.locator('li', { has: this.page.getByText(title, { exact: true }) });
  says = (text) => this.page.getByText(text).waitFor();

  async act(title, name) {
    await this.row(title).getByRole('button', { name, exact: true }).click();
  }

  /** Waits until the elements that match hold exactly these texts. */
  async #holds(selector, texts) {
    const match = ([selector, wanted]) => {
      const found = document.querySelector('belfry-inbox').shadowRoot?.querySelectorAll(selector);
      return JSON.stringify([...(found ?? [])].map((node) => node.textContent)) === wanted;
    };
    await this.page
      .waitForFunction(match, [selector, JSON.stringify(texts)], { polling: 20 })
      .catch(async (cause) => {
        const found = await this.page.locator(selector).allTextContents();
        throw new Error(`${selector}: wanted [${texts}], found [${found}]`, { cause });
      });
  }

  lists = (...titles) => this.#holds('.title .clamp', titles);
  listsUnread = (...titles) => this.#holds('.unread .title .clamp', titles);
  badgeIs = (text) => this.#holds('.badge', text ? [text] : []);
}

/** Serves what `read(url)` gives, under a strict policy: no inline script or style, no HTML sinks. */
export async function serveSite(read) {
  const site = createServer(async (request, response) => {
    const url = new URL(request.url, 'http://site');
    const body = await read(url).catch(() => null);
    response.writeHead(body ? 200 : 404, {
      'content-type': url.pathname.endsWith('.js') ? 'text/javascript' : 'text/html; charset=utf-8',
      'content-security-policy':
        "default-src 'self' http://127.0.0.1:*; require-trusted-types-for 'script'",
    });
    response.end(body);
  });
  await once(site.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://${SITE_HOST}:${site.address().port}`, close: () => site.close() };
}

async function pageWithMarkup({ searchParams }) {
  return `<!doctype html><html lang="en"><title>App</title>
    <meta name="viewport" content="width=device-width">
    <meta name="color-scheme" content="light dark">
    <main><h1>App</h1>${searchParams.get('markup') ?? ''}</main>`;
}

/** One browser, site and server for the enclosing `describe`. */
export function sharedStage(serverOptions) {
  const shared = sharedServer(serverOptions);
  let browser, site, usualDevice;
  const device = (options) => browser.newContext({ locale: 'en-GB', ...options });
  before(async () => {
    [browser, site] = await Promise.all([launchChromium(), serveSite(pageWithMarkup)]);
    // A window costs far more than a tab, so a blank tab keeps this one open for all the tests.
    usualDevice = await device();
    await usualDevice.newPage();
  });
  after(async () => {
    await browser?.close();
    site?.close();
  });

  /** The user "ann", in a tenant of the test's own. */
  return function scene(t) {
    const { server } = shared;
    const admin = shared.tenant();
    const token = (options, user = 'ann') =>
      server.token(user, { tenant: admin.tenant, ...options });

    /** Options: `attributes`, the script's `type`, `token`, `device`, and `prepare(page)`. */
    async function open({ attributes = 'inline', type = 'module', ...given } = {}) {
      const markup = `<script type="${type}" src="${server.url}/belfry.js"></script>
        <belfry-inbox url="${server.url}" token="${given.token ?? (await token())}" ${attributes}>
        </belfry-inbox>`;
      const page = await newTab(t, given.device ?? usualDevice);
      await given.prepare?.(page);
      await page.goto(`${site.url}/?${new URLSearchParams({ markup })}`);
      return new InboxPage(page);
    }

    /** Publishes to everyone, in order. Each is a title or a notification's fields. */
    const send = (...notifications) =>
      admin.publishAll(
        notifications.map((one) => ({
          to: { everyone: true },
          ...(typeof one === 'string' ? { title: one } : one),
        })),
      );
    return { server, admin, token, device, open, send };
  };
}
