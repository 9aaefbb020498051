import assert from 'node:assert/strict';
import { test } from 'node:test';

import { serverFor, startProcess } from '../support/server.js';
import { assertSound, chooser, LONG } from './helpers.js';
import { FLAGS, Workload } from './workload.js';

const KILLS = LONG ? 500 : 5;

test('a killed server has every acknowledged write, and no part of a batch', async (t) => {
  const server = await serverFor(t, { flags: FLAGS }, startProcess);
  const workload = new Workload();
  const choose = chooser('kill');
  for (let kills = 0; kills < KILLS; kills++) {
    let answersLeft = 10 + choose.below(50);
    const killSoon = () => setTimeout(() => process.kill(server.pid, 'SIGKILL'), choose.below(4));
    await workload.runUntilServerEnds(server, () => --answersLeft === 0 && killSoon());
    assert.ok(answersLeft <= 0, `the server ended by itself:\n${server.log.slice(-5000)}`);
    await server.kill();
    await assertSound(server.directory);
    await server.start();
    await workload.verify(server);
  }
  const stats = await server.admin.get('/v1/stats');
  assert.ok(stats.changes_kept < stats.changes, 'the change log was never trimmed');
  t.diagnostic(`${KILLS} kills, ${stats.changes} changes, ${workload.summary()}`);
});
