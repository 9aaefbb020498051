// One server under a mistyped retention setting, a wrong clock, or a disk that stores no removal.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { globSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { describe, it } from 'node:test';

import { fromNow, note, notes, refused, sees } from '../http/helpers.js';
import { readMetric } from '../support/metrics.js';
import { runBelfry, serverFor, startProcess } from '../support/server.js';
import { until } from '../support/wait.js';
import { assertSound, dataFile } from './helpers.js';

const KEEP_90_DAYS = ['--max-age', '90d'];

/** Returns the variables that shift a process's wall clock by an offset such as '+1y'. */
const withClockOffset = (offset) => ({
  LD_PRELOAD: globSync('/usr/lib/*/faketime/libfaketimeMT.so.1')[0],
  ASAN_OPTIONS: 'verify_asan_link_order=0',
  FAKETIME: offset,
  FAKETIME_DONT_FAKE_MONOTONIC: '1',
});

const getTotal = async (server) => (await server.admin.counts('ann')).total;

/** Returns a stopped server that has `count` notifications from a day ago. */
async function createStoppedServer(t, count) {
  const options = { flags: KEEP_90_DAYS, env: withClockOffset('-1d') };
  const server = await serverFor(t, options, startProcess);
  await server.admin.publishAll(notes(count));
  await server.halt();
  return server;
}

async function assertStartChangesNothing({ directory }, flags, pattern) {
  const before = readFileSync(dataFile(directory));
  const { status, stderr } = await runBelfry(['serve', '--data', directory, ...flags]);
  assert.equal(status, 1);
  assert.match(stderr, pattern);
  assert.ok(before.equals(readFileSync(dataFile(directory))), 'the data file has changed');
}

describe('retention', { concurrency: true }, () => {
  it('rejects a mistyped --max-age until it is confirmed', async (t) => {
    const server = await createStoppedServer(t, 1200);
    await assertStartChangesNothing(
      server,
      ['--listen', '127.0.0.1:0', '--max-age', '90m'],
      /--max-age 90m would drop 1200 of 1200 .* --confirm-retention/,
    );
    await server.start({ flags: ['--max-age', '90m', '--confirm-retention'], env: {} });
    assert.equal(await getTotal(server), 0);
  });

  it('is not applied by a start that fails on its port', async (t) => {
    const server = await createStoppedServer(t, 10);
    const listener = createServer().listen(0, '127.0.0.1');
    t.after(() => listener.close());
    await once(listener, 'listening');
    const flags = ['--listen', `127.0.0.1:${listener.address().port}`, '--max-age', '90m'];
    await assertStartChangesNothing(server, flags, /in use/);
  });

  it('removes nothing after a start with the clock a year ahead', async (t) => {
    const server = await createStoppedServer(t, 1200);
    await server.start({ env: withClockOffset('+1y') });
    assert.equal(await getTotal(server), 1200);
    assert.equal(await readMetric(server, 'postponed_removals'), 1200);
    await server.restart({ env: {} });
    assert.match(server.log, /"level":"error".*1200 of 1200 .* postponed for an hour/);
    assert.equal(await getTotal(server), 1200);
    assert.equal(await readMetric(server, 'postponed_removals'), 0);
  });

  it('follows the corrected clock after a publish with the clock years ahead', async (t) => {
    const options = { flags: KEEP_90_DAYS, env: withClockOffset('+3y') };
    const server = await serverFor(t, options, startProcess);
    await server.admin.publish(note());
    await server.restart({ env: {} });
    const { time } = await server.admin.get(
      `/v1/notifications/${await server.admin.publish(note())}`,
    );
    assert.ok(time <= fromNow(0), `${time} is in the future`);
    await server.restart({ env: withClockOffset('+91d') });
    assert.equal(await getTotal(server), 0);
  });

  it('never serves an expired notification whose removal cannot be stored', async (t) => {
    const server = await serverFor(t, {}, startProcess);
    const { admin } = server;
    const setFileSizeLimit = (bytes) =>
      execFileSync('prlimit', [`--pid=${server.pid}`, `--fsize=${bytes}:`]);
    const kept = await admin.publish(note());
    const [expired] = await admin.publishAll(notes(3, () => ({ expires_at: fromNow(3000) })));
    setFileSizeLimit(0);
    const cursor = await admin.cursor('ann');

    await until(() => /removing what has expired/.test(server.log), 'the removal to fail');
    await until(async () => (await getTotal(server)) === 1, 'the items to be hidden', 10_000);
    await sees(admin, 'ann', [kept]);
    await refused(admin.request('GET', `/v1/notifications/${expired}`), 404);
    await refused(admin.request('GET', '/v1/users/ann/changes', { query: { cursor } }), 410);
    assert.equal(await readMetric(server, 'overdue_notifications'), 3);

    setFileSizeLimit('unlimited');
    await until(
      async () => (await readMetric(server, 'overdue_notifications')) === 0,
      'the removal',
    );
    assert.equal(await readMetric(server, 'notifications'), 1);
    await sees(admin, 'ann', [kept]);
    await server.halt();
    await assertSound(server.directory);
  });
});
