import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { ROOT, runBelfry, serverFor } from '../support/server.js';
import { readPage, runBlocks, shellBlocks } from './pages.js';

const pagesIn = (folder) =>
  readdirSync(join(ROOT, folder))
    .filter((name) => name.endsWith('.md'))
    .map((name) => join(folder, name));

const pages = [...pagesIn('.'), ...pagesIn('docs')];

// migrating.test.js runs that page, with the databases that it needs.
for (const page of pages.filter((name) => name !== 'docs/migrating.md')) {
  if (shellBlocks(readPage(page)).length > 0) {
    test(`the commands in ${page} print what it shows`, async (t) => {
      await runBlocks(await serverFor(t), readPage(page));
    });
  }
}

for (const page of pages.filter((name) =>
  /\$BELFRY_URL/.test(
    shellBlocks(readPage(name))
      .map(({ script }) => script)
      .join(),
  ),
)) {
  test(`${page} sets BELFRY_URL before using it`, async (t) => {
    await runBlocks(await serverFor(t), readPage(page), { env: { BELFRY_URL: undefined } });
  });
}

test('a command that fails, or prints something else, fails its page', async (t) => {
  const server = await serverFor(t);
  const fence = '```';
  const wrong = `${fence}sh\nbelfry inbox ann\n${fence}\n\n${fence}text\nPage 1\n${fence}\n`;
  await assert.rejects(runBlocks(server, wrong), /No notifications/);
  await assert.rejects(runBlocks(server, `${fence}sh\nbelfry inbox | cat\n${fence}\n`), /usage/);
});

test('the page on the command line lists every command', async () => {
  const { stdout } = await runBelfry(['--help']);
  for (const [, command] of stdout.matchAll(/^ {2}([a-z]+) {2,}[A-Z]/gm)) {
    assert.ok(readPage('docs/cli.md').includes(`| \`${command}`), command);
  }
});
