// Machines with large memory pages, and processes with little address space.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { Client } from '../support/client.js';
import { temporaryFolder, watchProcess } from '../support/process.js';
import { ADMIN_KEY, BELFRY_BIN, runBelfry, serverFor, startProcess } from '../support/server.js';
import { assertSound, dataFile, withShim } from './helpers.js';

const MIB = 2 ** 20;
const PAGE_SIZE_OFFSET = 40; // in LMDB's meta page
const LARGE_NOTIFICATION = { to: { everyone: true }, title: 'x', body: 'x'.repeat(1_000_000) };

for (const pageBytes of [16384, 65536]) {
  test(`user records of uneven sizes are stored with ${pageBytes}-byte memory pages`, async (t) => {
    const env = withShim({ SHIM_PAGE_BYTES: pageBytes });
    const server = await serverFor(t, { env }, startProcess);
    const putUser = (name, labelCount) => {
      const labels = Array.from({ length: labelCount }, (_, i) => `${i}`.padStart(99, 'x'));
      return server.admin.putUser(name, { labels });
    };
    // Two large records and 30 small ones fill a leaf of the size that LMDB would choose. It is then
    // split for a record of almost a 16th of that size.
    const leafBytes = Math.min(pageBytes, 32768);
    const largeLabelCount = Math.floor((leafBytes - 1200) / 200);
    await putUser('b', largeLabelCount);
    await putUser('c', largeLabelCount);
    for (let i = 0; i < 30; i++) {
      await putUser(`d${i}`, 0);
    }
    await putUser('a', Math.floor(leafBytes / 16 / 100) - 1);
    await server.halt();
    await assertSound(server.directory);
    assert.equal(readFileSync(dataFile(server.directory)).readUInt32LE(PAGE_SIZE_OFFSET), 4096);
  });
}

/** Publishes until a request fails, and returns that response. */
async function publishUntilFailure(admin) {
  for (;;) {
    const response = await admin.request('POST', '/v1/notifications', { body: LARGE_NOTIFICATION });
    if (response.status !== 201) {
      return response;
    }
  }
}

test('a store opens in a reduced map, and names the address space when it fills', async (t) => {
  const limitMap = (bytes) => ({ env: withShim({ SHIM_MAX_MAP: bytes }) });
  const server = await serverFor(t, limitMap(10 * MIB), startProcess);
  const { status, body } = await publishUntilFailure(server.admin);
  assert.deepEqual([status, body.error.code], [500, 'io']);
  assert.match(body.error.message, /has filled its memory map \(\d+ MiB\).*address space/);
  const { total } = await server.admin.counts('ann');
  assert.ok(total >= 4);

  await server.restart(limitMap(14 * MIB));
  await server.admin.publish(LARGE_NOTIFICATION);
  assert.equal((await server.admin.counts('ann')).total, total + 1);
  await server.halt();

  for (const command of [['check'], ['serve', '--listen', '127.0.0.1:0']]) {
    const result = await runBelfry([...command, '--data', server.directory], limitMap(4 * MIB));
    assert.equal(result.status, 1);
    assert.match(result.stderr, /cannot map data.mdb \(\d+ MiB\).*address space/);
  }
  await assertSound(server.directory);
});

const skip =
  /__[at]san_init/.test(readFileSync(BELFRY_BIN, 'latin1')) &&
  'sanitizers need terabytes of address space';

/** Starts `belfry serve` under `wrapper`, a command line. */
function spawnWrapped([program, ...args], directory) {
  const serve = ['serve', '--data', directory, '--listen', '127.0.0.1:0', '--threads', '1'];
  const env = { PATH: process.env.PATH, BELFRY_ADMIN_KEY: ADMIN_KEY };
  return watchProcess(spawn(program, [...args, BELFRY_BIN, ...serve], { env }));
}

/** Calls `action` with an admin client of a server under `wrapper`, then stops the server. */
async function withWrappedServer(wrapper, directory, action) {
  const server = spawnWrapped(wrapper, directory);
  try {
    const [, url] = await server.printed(/listening on (\S+)\n/);
    await action(new Client(url, ADMIN_KEY));
  } finally {
    server.child.kill('SIGTERM');
  }
  const { status, stderr } = await server.wait();
  assert.equal(status, 0, stderr);
}

test('the server runs under Valgrind', { skip }, () =>
  withWrappedServer(['valgrind', '--tool=none'], join(temporaryFolder(), 'data'), async (admin) => {
    const id = await admin.publish(LARGE_NOTIFICATION);
    assert.deepEqual(await admin.ids('ann'), [id]);
  }),
);

test('under RLIMIT_AS a store grows past half of the limit', { skip }, async () => {
  const directory = join(temporaryFolder(), 'data');
  const limitAddressSpace = (mebibytes) => ['prlimit', `--as=${mebibytes * MIB}`];
  for (let start = 0; start < 2; start++) {
    await withWrappedServer(limitAddressSpace(600), directory, async (admin) => {
      const { status, body } = await publishUntilFailure(admin);
      assert.equal(status, 500);
      assert.match(body.error.message, /memory map .* limited to 600 MiB; raise RLIMIT_AS/);
    });
  }
  assert.ok(statSync(dataFile(directory)).size > 350 * MIB);
  const { status, stderr } = await spawnWrapped(limitAddressSpace(300), directory).wait();
  assert.equal(status, 1);
  assert.match(stderr, /cannot map data.mdb .* limited to 300 MiB/);
});
