import assert from 'node:assert/strict';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { temporaryFolder } from '../support/process.js';
import { serverFor, startProcess } from '../support/server.js';
import { assertSound, dataFile } from './helpers.js';

const BATCH = Array(5).fill({ to: { everyone: true }, title: 'x'.repeat(1000) });

async function backUpUnderLoad(server, directory) {
  let done = false;
  const keepWriting = async () => {
    while (!done) {
      const [id] = await server.admin.publishAll(BATCH);
      await server.admin.mark('ann', { set: { read: true }, ids: [id] });
    }
  };
  const backUp = server.run(['backup', directory]).finally(() => (done = true));
  const [{ status, stderr }] = await Promise.all([backUp, keepWriting(), keepWriting()]);
  assert.equal(status, 0, stderr);
}

async function copyStopped(server, directory) {
  await server.halt();
  cpSync(server.directory, directory, { recursive: true });
  await server.start();
}

for (const [means, copy] of Object.entries({ backup: backUpUnderLoad, cp: copyStopped })) {
  test(`a store restored from ${means} knows the cursors of the history that it lost`, async (t) => {
    const directory = join(temporaryFolder(), 'copy');
    const server = await serverFor(t, {}, startProcess);
    const before = await server.admin.cursor('ann');
    await server.admin.publishAll(BATCH);
    await copy(server, directory);
    await server.admin.publishAll(BATCH);
    const lost = await server.admin.cursor('ann');
    const reached = (await server.admin.get('/v1/stats')).changes;
    await assertSound(directory);

    const { admin } = await serverFor(t, { directory }, startProcess);
    const { total } = await admin.counts('ann');
    assert.ok(total > 0 && total % BATCH.length === 0, `${total} are not whole batches`);
    const assertResync = async () => {
      const answer = await admin.request('GET', `/v1/users/ann/changes?cursor=${lost}`);
      assert.deepEqual([answer.status, answer.body.error.code], [410, 'resync']);
    };
    await assertResync();
    while ((await admin.get('/v1/stats')).changes <= reached) {
      await admin.publishAll(BATCH);
    }
    await assertResync();
    const { changes } = await admin.changes('ann', { cursor: before, limit: 1 });
    assert.equal(changes[0].item.id, 1);
  });
}

test('a backup put into the folder of a crashed server takes nothing from its log', async (t) => {
  const directory = join(temporaryFolder(), 'copy');
  const server = await serverFor(t, {}, startProcess);
  const ids = await server.admin.publishAll(BATCH);
  assert.equal((await server.run(['backup', directory])).status, 0);
  await server.admin.retract(ids[0]);
  await server.kill();
  cpSync(dataFile(directory), dataFile(server.directory));
  await server.start();
  assert.deepEqual(await server.admin.ids('ann'), ids.reverse());
});
