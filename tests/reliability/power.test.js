// A killed process loses nothing that it wrote, but a power cut does. So the shim traces the
// server's writes and syncs, and its files are rebuilt as a disk might have kept them.

import assert from 'node:assert/strict';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { temporaryFolder } from '../support/process.js';
import { ServerProcess, serverFor, startProcess } from '../support/server.js';
import { assertSound, chooser, dataFile, logFile, LONG, withShim } from './helpers.js';
import { FLAGS, Workload } from './workload.js';

const SECTOR_BYTES = 512;
const [WRITE, SYNC, SYNC_FOLDER] = [0, 1, 3];

/** About as many storage calls as it takes to create a store and listen. */
const CALLS_TO_CREATE = 28;

/** And to take the log of an earlier cut into the data file. */
const CALLS_TO_RECOVER = 30;

function sectorsOf({ offset, bytes }) {
  const sectors = [];
  for (let start = 0, end; start < bytes.length; start = end) {
    end = start + SECTOR_BYTES - ((offset + start) % SECTOR_BYTES);
    sectors.push({ offset: offset + start, bytes: bytes.subarray(start, end) });
  }
  return sectors;
}

/** What the trace says of the file that the shim gives this number. */
function readTrace(path, number) {
  const trace = readFileSync(path);
  const found = { synced: [], unsynced: [], named: false };
  for (let at = 0; at < trace.length;) {
    const [event, file, offset, size] = new Uint32Array(
      Uint8Array.from(trace.subarray(at, at + 16)).buffer,
    );
    at += 16 + size;
    if (event === SYNC_FOLDER) {
      found.named = true;
    } else if (file === number && event === WRITE) {
      found.unsynced.push({ offset, bytes: trace.subarray(at - size, at) });
    } else if (file === number) {
      found.synced.push(...found.unsynced.splice(event === SYNC ? 0 : -1));
    }
  }
  return found;
}

/** What was synced stays. Of the rest, any sectors land, in any order. */
function rebuild(file, before, { synced, unsynced, named }, choose) {
  if (!existsSync(file) || (!before && !named)) {
    return rmSync(file, { force: true });
  }
  const tenths = choose.one([0, 5, 9]);
  const landed = unsynced
    .flatMap(sectorsOf)
    .filter(() => choose.below(10) < tenths)
    .map((sector) => ({ ...sector, order: choose.below(1e6) }))
    .sort((a, b) => a.order - b.order);
  const writes = [{ offset: 0, bytes: before ?? Buffer.alloc(0) }, ...synced, ...landed];
  const size = writes.reduce((end, { offset, bytes }) => Math.max(end, offset + bytes.length), 0);
  const image = Buffer.alloc(size);
  writes.forEach(({ offset, bytes }) => bytes.copy(image, offset));
  writeFileSync(file, image);
}

/** A backup begins with a checkpoint. It is not awaited, and a cut may end it. */
function checkpointOften(server) {
  let answers = 0;
  const backUp = () => server.admin.open('GET', '/v1/backup').on('error', () => {});
  return () => ++answers % 10 === 0 && backUp().end();
}

/** Runs a stopped server up to storage call number `call`, and checks what a cut there leaves. */
async function cutPower({ server, workload, choose, omit, idle }, call) {
  const files = [dataFile(server.directory), logFile(server.directory)];
  const before = files.map((file) => (existsSync(file) ? readFileSync(file) : undefined));
  const trace = join(server.directory, '../trace');
  const env = withShim({ SHIM_TRACE: trace, SHIM_CUT_AT: call, SHIM_OMIT: omit });
  await server.start({ env }).then(
    () => idle || workload.runUntilServerEnds(server, checkpointOften(server)),
    (error) => assert.match(error.message, /ended early:\n(.*"level":"info".*\n)*$/),
  );
  await server.kill();
  files.forEach((file, i) => rebuild(file, before[i], readTrace(trace, i + 1), choose));
  if (existsSync(files[0])) {
    await assertSound(server.directory);
  }
}

async function verify({ server, workload }) {
  await server.start({ env: {} });
  await workload.verify(server);
  await server.halt();
}

async function cutPowerOften(t, cuts, omit) {
  const server = await serverFor(t, { flags: FLAGS }, startProcess);
  const scene = { server, workload: new Workload(), choose: chooser('power'), omit };
  await server.halt();
  for (let cut = 0; cut < cuts; cut++) {
    await cutPower(scene, 1 + scene.choose.below(400));
    if (cut % 2 === 1) {
      await cutPower({ ...scene, idle: true }, 1 + scene.choose.below(CALLS_TO_RECOVER));
    }
    await verify(scene);
  }
  t.diagnostic(`${cuts} power cuts, ${scene.workload.summary()}`);
}

test('a power cut loses no acknowledged write', (t) => cutPowerOften(t, LONG ? 200 : 4));

test('a power cut while the store is being created leaves one that opens', async () => {
  for (let call = 1; call <= CALLS_TO_CREATE; call += LONG ? 1 : 11) {
    const server = new ServerProcess({ flags: FLAGS, directory: join(temporaryFolder(), 'data') });
    const scene = { server, workload: new Workload(), choose: chooser(`${call}`) };
    await cutPower(scene, call + 1);
    await verify(scene);
  }
});

test('without the sync of its pages, a power cut is seen to damage the store', (t) =>
  assert.rejects(cutPowerOften(t, 40, 'pages'), /the check failed/));

// Where later entries of the log land and earlier ones do not, the check finds the loss first.
for (const omit of ['meta', 'log']) {
  test(`without the sync of its ${omit}, a power cut is seen to lose writes`, (t) =>
    assert.rejects(cutPowerOften(t, 40, omit), /deep-equal|data.wal (is damaged|has been cut)/));
}
