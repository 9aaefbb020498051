// Runs the commands on a page of the manual.
//
// A block fenced as `sh` is run. A `text` block straight after it is output that must appear, in
// order, with `...` for anything. Commands that cannot run in a test are fenced as `shell`.

import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { runProgram, temporaryFolder } from '../support/process.js';
import { BELFRY_BIN, ROOT } from '../support/server.js';

const BLOCK = /^```sh\n([^]*?)^```\n(?:\n*```text\n([^]*?)^```)?/gm;
const BLOCK_END = '--- end of block ---';

export const readPage = (name) => readFileSync(join(ROOT, name), 'utf8');

export function shellBlocks(markdown) {
  return [...markdown.matchAll(BLOCK)].map(([, script, output = '']) => ({ script, output }));
}

function assertPrinted(printed, expected) {
  const escape = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  const lines = expected.split('\n').filter(Boolean);
  const patterns = lines.map((line) => line.split('...').map(escape).join('.*'));
  assert.match(printed, new RegExp(patterns.join('[^]*')));
}

/** Runs the blocks as one script, in a folder that has `files` and looks like a built checkout. */
export async function runBlocks(server, markdown, { env, files = {} } = {}) {
  const cwd = temporaryFolder();
  mkdirSync(join(cwd, 'build'));
  symlinkSync(BELFRY_BIN, join(cwd, 'build/belfry'));
  symlinkSync(join(ROOT, 'data'), join(cwd, 'data'));
  Object.entries(files).forEach(([name, content]) => writeFileSync(join(cwd, name), content));

  const blocks = shellBlocks(markdown.replaceAll('http://127.0.0.1:7474', server.url));
  assert.ok(blocks.length > 0);
  const script = blocks.map((block) => `${block.script}echo '${BLOCK_END}'\n`).join('');
  const variables = {
    PATH: `${join(cwd, 'build')}:${process.env.PATH}`,
    HOME: cwd,
    G_SLICE: 'always-malloc',
    BELFRY_URL: server.url,
    BELFRY_ADMIN_KEY: server.adminKey,
    BELFRY_TOKEN_SECRET: server.tokenSecret,
    ...env,
  };
  const shell = ['--norc', '-euo', 'pipefail', '-c', script];
  const outputs = (await runProgram('bash', shell, { cwd, env: variables })).split(BLOCK_END);
  blocks.forEach((block, index) => assertPrinted(outputs[index], block.output));
}
