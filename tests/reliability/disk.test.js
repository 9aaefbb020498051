// A disk that fills or fails. To fill a real one, mount a file system of at most 256 MiB and name
// it in BELFRY_TEST_SMALL_DISK.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import {
  appendFileSync,
  existsSync,
  mkdtempSync,
  readFileSync,
  readdirSync,
  readlinkSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';

import { temporaryFolder } from '../support/process.js';
import { serverFor, startProcess } from '../support/server.js';
import { until } from '../support/wait.js';
import { assertSound, dataFile, logFile, withShim } from './helpers.js';
import { FLAGS, Workload } from './workload.js';

const RESERVE_BYTES = 16 * 2 ** 20;
const EVERYONE = { everyone: true };

function simulatedDisk(settings) {
  const folder = temporaryFolder();
  const [directory, size] = [join(folder, 'data'), join(folder, 'size')];
  const resize = (bytes) => {
    writeFileSync(`${size}.new`, `${bytes}`);
    renameSync(`${size}.new`, size);
  };
  return {
    options: { directory, env: withShim({ SHIM_DISK: size, ...settings }) },
    fill: (freeBytes = 1000) =>
      resize(statSync(dataFile(directory)).size + RESERVE_BYTES + freeBytes),
    makeRoom: () => resize(2 ** 30),
  };
}

function realDisk(mount) {
  const folder = mkdtempSync(join(mount, 'belfry-test-'));
  const filler = join(folder, 'filler');
  process.on('exit', () => rmSync(folder, { recursive: true }));
  return {
    options: { directory: join(folder, 'data') },
    // A rejected write can leave megabytes free, and a sync can release more.
    fill: () => {
      for (const chunk of [2 ** 20, 4096, 4096].map((size) => Buffer.alloc(size))) {
        assert.throws(() => {
          for (let total = 0; total <= 2 ** 28; total += chunk.length) {
            appendFileSync(filler, chunk);
          }
        }, /ENOSPC/);
        execFileSync('sync', ['--file-system', mount]);
      }
    },
    makeRoom: () => rmSync(filler, { force: true }),
  };
}

/** `settings` are the shim's, and select a simulated disk. */
async function serverOnDisk(t, { flags, settings } = {}) {
  const mount = process.env.BELFRY_TEST_SMALL_DISK;
  const disk = mount && !settings ? realDisk(mount) : simulatedDisk(settings);
  t.after(disk.makeRoom);
  return { disk, server: await serverFor(t, { ...disk.options, flags }, startProcess) };
}

const tryPublish = (admin, fields) =>
  admin.request('POST', '/v1/notifications', { body: { to: EVERYONE, title: 'x', ...fields } });

/** On a full disk, writes go on for as long as the file has free pages inside it. */
async function useUpFreePages(server) {
  const filler = server.admin.inTenant('filler');
  for (const size of [200_000, 20_000, 1500, 0]) {
    const fields = { body: 'x'.repeat(size) };
    let status;
    do {
      ({ status } = await tryPublish(filler, fields));
    } while (status === 201);
    assert.equal(status, 507);
  }
}

test('a full disk refuses writes whole, serves reads, and recovers by itself', async (t) => {
  const { server, disk } = await serverOnDisk(t, { flags: FLAGS });
  const workload = new Workload();
  await workload.runFor(server, 20);
  disk.fill();
  let refusals = 0;
  await workload.run(server, (status) => (refusals += status === 507) < 20);
  await workload.verify(server);

  await server.restart();
  await workload.verify(server);
  disk.fill(); // On a real disk, the restart may have freed data.wal and failed to recreate it.
  const { status, headers, body } = await tryPublish(server.admin, { body: 'x'.repeat(900_000) });
  assert.deepEqual([status, body.error.code], [507, 'disk_full']);
  assert.ok(headers['retry-after']);

  disk.makeRoom();
  await workload.runFor(server, 20);
  await workload.verify(server);
  await server.halt();
  await assertSound(server.directory);
});

async function assertRemovalsSucceed({ server, disk }) {
  const { admin } = server;
  const many = (count, fields) =>
    admin.publishAll(Array(count).fill({ to: EVERYONE, title: 'x', ...fields }));
  const [retracted, kept] = await many(2);
  await many(1000, { to: { users: ['bob'] } });
  await admin.inTenant('acme').publish({ to: EVERYONE, title: 'x' });
  await many(2000, { expires_at: new Date(Date.now() + 2000).toISOString() });
  disk.fill();

  const expiredUnderRefusals = async () => {
    await useUpFreePages(server);
    return (await admin.counts('ann')).total === 2;
  };
  await until(expiredUnderRefusals, 'the notifications to expire');
  for (const route of [`/v1/notifications/${retracted}`, '/v1/users/bob', '/v1/tenants/acme']) {
    await useUpFreePages(server);
    await admin.delete(route);
  }
  assert.deepEqual(await admin.ids('bob'), [kept]);
  assert.equal((await admin.inTenant('acme').counts('ann')).total, 0);
  await server.halt();
  await assertSound(server.directory);
}

test('on a full disk, notifications expire and can be retracted and erased', async (t) =>
  assertRemovalsSucceed(await serverOnDisk(t)));

/** Returns the contents of the reserve: the only unlinked file open in the data directory. */
function readReserve(server) {
  const links = readdirSync(`/proc/${server.pid}/fd`).map((fd) => `/proc/${server.pid}/fd/${fd}`);
  const isReserve = (target) => target.startsWith(server.directory) && target.endsWith('(deleted)');
  return readFileSync(links.find((link) => isReserve(readlinkSync(link))));
}

for (const mode of ['ignored', 'unsupported']) {
  test(`where fallocate is ${mode}, the reserve is incompressible data`, async (t) => {
    const { server, disk } = await serverOnDisk(t, { settings: { SHIM_FALLOCATE: mode } });
    const reserve = readReserve(server);
    assert.equal(reserve.length, RESERVE_BYTES);
    assert.ok(gzipSync(reserve, { level: 1 }).length >= RESERVE_BYTES);
    assert.notDeepEqual(reserve.subarray(0, 64), reserve.subarray(2 ** 20, 2 ** 20 + 64));
    assert.deepEqual(readdirSync(server.directory).sort(), ['data.mdb', 'data.wal']);
    await assertRemovalsSucceed({ server, disk });
  });
}

test('while the reserve is incomplete, no commit goes to the write-ahead log', async (t) => {
  const { server, disk } = await serverOnDisk(t, { settings: { SHIM_FALLOCATE: 'ignored' } });
  await server.halt();
  disk.fill(-RESERVE_BYTES / 2);
  await server.start();
  const isLogged = async (title) => {
    await server.admin.publish({ to: EVERYONE, title });
    return readFileSync(logFile(server.directory)).includes(title);
  };
  assert.equal(await isLogged('with half a reserve'), false);
  disk.makeRoom();
  assert.equal(await isLogged('refills the reserve'), false);
  assert.equal(await isLogged('with a complete reserve'), true);
});

/** Returns the paths of the files that the server has mapped writable and shared. */
function listWritableMappings(server) {
  const maps = readFileSync(`/proc/${server.pid}/maps`, 'utf8');
  return [...maps.matchAll(/^\S+ .w.s \S+ \S+ \S+ +(.*)$/gm)].map(([, path]) => path);
}

// On a full copy-on-write file system, a write through such a mapping raises SIGBUS.
test('no file in the data directory is mapped writable', async (t) => {
  const server = await serverFor(t, { env: withShim({ SHIM_NO_TMPFS: 1 }) }, startProcess);
  const id = await server.admin.publish({ to: EVERYONE, title: 'x' });
  assert.deepEqual(listWritableMappings(server), [join(server.directory, 'lock.mdb')]);

  await server.restart({ env: {} });
  assert.deepEqual(await server.admin.ids('ann'), [id]);
  const [lockFile, ...others] = listWritableMappings(server);
  assert.deepEqual(others, []);
  assert.match(lockFile, /^\/dev\/shm\/belfry-\w{6}\/lock.mdb \(deleted\)$/);
  assert.ok(!existsSync(dirname(lockFile)));
  assert.deepEqual(readdirSync(server.directory).sort(), ['data.mdb', 'data.wal']);
});

const publishLarge = (server) => tryPublish(server.admin, { body: 'x'.repeat(900_000) });

test('a short write on a full disk gives 507 even if the next write succeeds', async (t) => {
  const { server, disk } = await serverOnDisk(t, { settings: { SHIM_RECLAIM: 1 } });
  disk.fill(100_000);
  const { status, body } = await publishLarge(server);
  assert.deepEqual([status, body.error.code], [507, 'disk_full']);
});

/** Starts a server on a simulated disk. `setFault` takes a value for the shim's SHIM_FAULT. */
async function startFaultyServer(t) {
  const path = join(temporaryFolder(), 'fault');
  const started = await serverOnDisk(t, { settings: { SHIM_FAULT: path } });
  return { ...started, setFault: (name) => writeFileSync(path, name) };
}

test('an I/O error gives 500, also after a partial write or on a full disk', async (t) => {
  const { server, disk, setFault } = await startFaultyServer(t);
  const assertIoError = async (fault) => {
    setFault(fault);
    const { status, body } = await publishLarge(server);
    assert.deepEqual([status, body.error.code], [500, 'io']);
  };
  await assertIoError('partial');
  await assertIoError('eio');
  disk.fill(100_000);
  await assertIoError('eio');
  setFault('');
  assert.equal((await publishLarge(server)).status, 507);
  disk.makeRoom();
  assert.equal((await publishLarge(server)).status, 201);
  await server.halt();
  await assertSound(server.directory);
});

test('no space for the meta page gives 507, and reads continue', async (t) => {
  const { server, setFault } = await startFaultyServer(t);
  const id = await server.admin.publish({ to: EVERYONE, title: 'x' });
  setFault('meta-enospc');
  let writing = true;
  const readRepeatedly = async () => {
    while (writing) {
      assert.deepEqual(await server.admin.ids('ann'), [id]);
    }
  };
  const writeRepeatedly = async () => {
    for (let i = 0; i < 20; i++) {
      assert.equal((await publishLarge(server)).status, 507);
    }
  };
  const writes = writeRepeatedly().finally(() => (writing = false));
  await Promise.all([writes, readRepeatedly(), readRepeatedly()]);

  setFault('');
  const { body } = await publishLarge(server);
  await server.kill();
  await assertSound(server.directory);
  await server.start();
  assert.deepEqual(await server.admin.ids('ann'), [body.id, id]);
});

test('what is logged is served and kept when the data file cannot grow to take it', async (t) => {
  const server = await serverFor(t, {}, startProcess);
  const stored = [await server.admin.publish({ to: EVERYONE, title: 'x'.repeat(900_000) })];
  const limit = statSync(dataFile(server.directory)).size;
  execFileSync('prlimit', [`--pid=${server.pid}`, `--fsize=${limit}`]);
  const next = () => ({
    to: { users: ['ann', `user-${stored.length}`] },
    body: 'x'.repeat(30_000),
  });
  let answer;
  while ((answer = await tryPublish(server.admin, next())).status === 201) {
    stored.unshift(answer.body.id);
  }
  assert.equal(answer.status, 507);
  assert.ok(stored.length > 1);
  assert.deepEqual(await server.admin.ids('ann'), stored);
  assert.equal((await server.admin.request('GET', '/v1/backup')).status, 507);

  await server.halt();
  await assertSound(server.directory);
  await server.start();
  assert.deepEqual(await server.admin.ids('ann'), stored);
});

test('a file system that refuses direct writes still gets every commit in the log', async (t) => {
  const server = await serverFor(t, { env: withShim({ SHIM_NO_DIRECT: 1 }) }, startProcess);
  const title = 'Written through the cache';
  const id = await server.admin.publish({ to: EVERYONE, title });
  await server.kill();
  assert.ok(readFileSync(join(server.directory, 'data.wal')).includes(title));
  await server.start();
  assert.deepEqual(await server.admin.ids('ann'), [id]);
});

for (const [code, settings] of Object.entries({ EIO: {}, ENOSPC: { SHIM_NO_ROOM: 1 } })) {
  test(`when the last step of a commit gives ${code}, nothing succeeds until a restart`, async (t) => {
    const server = await serverFor(
      t,
      { env: withShim({ SHIM_FAIL_AT: 5, ...settings }) },
      startProcess,
    );
    const stored = [];
    let answer;
    while ((answer = await tryPublish(server.admin)).status === 201) {
      stored.unshift(answer.body.id);
    }
    assert.equal(answer.status, 500);
    assert.match(answer.body.error.message, /may or may not have been stored: restart/);
    assert.equal((await tryPublish(server.admin)).status, 500);
    assert.equal((await server.client().request('GET', '/healthz')).status, 500);

    await server.restart({ env: {} });
    assert.ok(stored.length > 0);
    assert.deepEqual((await server.admin.ids('ann')).slice(-stored.length), stored);
    assert.equal((await tryPublish(server.admin)).status, 201);
  });
}
