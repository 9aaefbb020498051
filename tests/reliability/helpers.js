import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { dirname, join } from 'node:path';

import { BELFRY_BIN, runBelfry } from '../support/server.js';

/** Whether to run the long forms, as `make soak` does. */
export const LONG = Boolean(process.env.BELFRY_TEST_LONG);

export const SEED = process.env.BELFRY_TEST_SEED ?? '1';

export const dataFile = (directory) => join(directory, 'data.mdb');
export const logFile = (directory) => join(directory, 'data.wal');

/** Choices that depend on `name` and the seed alone. */
export function chooser(name) {
  let draws = 0;
  const below = (end) =>
    createHash('md5').update(`${SEED} ${name} ${draws++}`).digest().readUInt32BE() % end;
  return {
    below,
    one: (list) => list[below(list.length)],
    some: (list) => list.filter(() => below(2)),
  };
}

/** Variables that preload shim.c, which explains `settings`. */
export function withShim(settings) {
  return {
    LD_PRELOAD: join(dirname(BELFRY_BIN), 'tests/reliability/libshim.so'),
    ASAN_OPTIONS: 'verify_asan_link_order=0',
    ...settings,
  };
}

export async function assertSound(directory) {
  const { status, stdout, stderr } = await runBelfry(['check', '--data', directory]);
  assert.equal(status, 0, `the check failed:\n${stdout}${stderr}`);
}

/** Whether an error only says that the server has gone. */
export const isHangUp = (error) => ['ECONNRESET', 'ECONNREFUSED', 'EPIPE'].includes(error.code);
