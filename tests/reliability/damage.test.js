// What the program says about damage. damage_test.c tries far more kinds, through the library.

import assert from 'node:assert/strict';
import { readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';

import { runBelfry, serverFor, startProcess } from '../support/server.js';
import { until } from '../support/wait.js';
import { dataFile } from './helpers.js';

async function serverWithThree(t) {
  const server = await serverFor(t, {}, startProcess);
  const titles = ['first', 'a marked title', 'last'];
  await server.admin.publishAll(titles.map((title) => ({ to: { everyone: true }, title })));
  return server;
}

test('a changed payload byte is named, and fails only the reads that need it', async (t) => {
  const server = await serverWithThree(t);
  await server.halt();
  const file = dataFile(server.directory);
  writeFileSync(file, readFileSync(file, 'latin1').replace('a marked', 'a masked'), 'latin1');
  const { status, stdout } = await runBelfry(['check', '--data', server.directory]);
  assert.equal(status, 1);
  assert.match(stdout, /notification 2 in "payloads" fails its checksum/);

  await server.start();
  const { admin } = server;
  const page = await admin.request('GET', '/v1/users/ann/inbox');
  assert.deepEqual([page.status, page.body.error.code], [500, 'damaged']);
  assert.equal((await admin.get('/v1/users/ann/inbox/3')).title, 'last');
  assert.equal((await admin.counts('ann')).total, 3);
  await admin.publish({ to: { everyone: true }, title: 'later' });
});

test('a file that is cut short, even to nothing, is neither passed nor served', async (t) => {
  const server = await serverWithThree(t);
  await server.halt();
  const file = dataFile(server.directory);
  for (const size of [statSync(file).size / 2, 0]) {
    truncateSync(file, size);
    for (const command of [['check'], ['serve', '--listen', '127.0.0.1:0']]) {
      const { status, stdout, stderr } = await runBelfry([...command, '--data', server.directory]);
      assert.equal(status, 1);
      assert.match(stdout + stderr, /data.mdb has been cut short/);
    }
  }
});

test('a server whose file cannot be read any more ends with a message', async (t) => {
  const server = await serverWithThree(t);
  await server.restart();
  truncateSync(dataFile(server.directory), 0);
  await assert.rejects(server.admin.page('ann'));
  await until(() => server.log.includes('cannot read data.mdb'), 'the message');
  await server.kill();
});
