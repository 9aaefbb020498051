// A cluster under wrong settings, a wrong clock, or a log that takes no appends.

import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { fromNow, note, notes, sees } from '../http/helpers.js';
import { keepPostgres, UNSYNCED } from '../support/cluster.js';
import { readMetric } from '../support/metrics.js';
import { startPostgres } from '../support/postgres.js';
import { until } from '../support/wait.js';
import { assertNodeRejected, stage, untilHealth } from './helpers.js';

keepPostgres();

const DAY_MS = 86_400_000;
const KEEP_90_DAYS = { flags: ['--max-age', '90d'] };
const MISTYPED = { flags: ['--max-age', '90m'] };
const OTHER_SECRET = { env: { BELFRY_TOKEN_SECRET: 'another-secret-for-tests' } };

/** Shifts the only clock that the cluster reads. */
const setClockOffset = (database, offsetMs) =>
  database.query(`CREATE OR REPLACE FUNCTION belfry.now_ms() RETURNS bigint LANGUAGE sql AS $$
    SELECT (date_part('epoch', clock_timestamp()) * 1000)::bigint + ${offsetMs} $$`);

const getTotal = async (node) => (await node.admin.counts('ann')).total;

describe('the settings of a cluster', { concurrency: true }, () => {
  it('cannot be taken over by a node that is first after PostgreSQL restarts', async (t) => {
    const on = stage(t);
    const postgres = await on.keep(startPostgres(UNSYNCED));
    const [node] = await on.nodes(postgres.url, 1, KEEP_90_DAYS);
    await node.admin.publishAll(notes(10));
    await setClockOffset(postgres, DAY_MS);

    process.kill(node.pid, 'SIGSTOP');
    try {
      await postgres.crash();
      await postgres.start();
      await Promise.all([
        assertNodeRejected(postgres.url, /--max-age differs .* did not stop cleanly/, MISTYPED),
        assertNodeRejected(postgres.url, /BELFRY_TOKEN_SECRET differs/, {
          ...KEEP_90_DAYS,
          ...OTHER_SECRET,
        }),
      ]);
    } finally {
      process.kill(node.pid, 'SIGCONT');
    }
    await untilHealth(node, 200);
    assert.equal(await getTotal(node), 10);
  });

  it('cannot be taken over by a rejected node that retries after all others stop', async (t) => {
    const on = stage(t);
    const { url, query } = await on.database();
    const [node] = await on.nodes(url, 1);
    const assertBothRejected = (pattern) =>
      Promise.all(
        [MISTYPED, OTHER_SECRET].map((options) => assertNodeRejected(url, pattern, options)),
      );
    await assertBothRejected(/differs from that of a running node/);
    await node.halt();
    await assertBothRejected(/was rejected while they ran.*belfry\.forget_nodes\(\)/);

    const [confirmed] = await on.nodes(url, 1, {
      flags: [...MISTYPED.flags, '--confirm-retention'],
    });
    await confirmed.kill();
    await assertNodeRejected(url, /BELFRY_TOKEN_SECRET differs/, {
      ...OTHER_SECRET,
      flags: ['--confirm-retention'],
    });
    await query('SELECT belfry.forget_nodes()');
    await on.nodes(url, 1, OTHER_SECRET);
  });

  it('change once all nodes have stopped, but a mass removal needs confirmation', async (t) => {
    const on = stage(t);
    const database = await on.database();
    const [first] = await on.nodes(database.url, 1, KEEP_90_DAYS);
    await first.admin.publishAll(notes(1200));
    await first.halt();
    await setClockOffset(database, DAY_MS);
    await assertNodeRejected(
      database.url,
      /--max-age 90m would drop 1200 of 1200 notifications \(stored setting: --max-age 90d\)/,
      MISTYPED,
    );

    const [second] = await on.nodes(database.url, 1, {
      flags: ['--max-age', '30d'],
      ...OTHER_SECRET,
    });
    assert.equal(await getTotal(second), 1200);
    await second.restart({ flags: [...MISTYPED.flags, '--confirm-retention'] });
    assert.equal(await getTotal(second), 0);
  });
});

describe("PostgreSQL's clock", { concurrency: true }, () => {
  it('removes nothing when it steps a year ahead, even with writes in flight', async (t) => {
    const on = stage(t);
    const database = await on.database();
    const nodes = await on.nodes(database.url, 2, KEEP_90_DAYS);
    await nodes[0].admin.publishAll(
      notes(1200, (i) => (i % 2 ? { expires_at: fromNow(DAY_MS) } : {})),
    );

    let stepping = true;
    const writing = (async () => {
      while (stepping) {
        await nodes[1].admin.post('/v1/users', { users: [] });
      }
    })();
    await setClockOffset(database, 365 * DAY_MS).finally(() => (stepping = false));
    await writing;
    nodes.push(...(await on.nodes(database.url, 1, KEEP_90_DAYS)));
    for (const node of nodes) {
      assert.equal(await getTotal(node), 600);
      assert.equal(await readMetric(node, 'postponed_removals'), 1200);
      await until(
        () => /"error".*1200 of 1200 .* postponed/.test(node.log),
        'the error in the log',
      );
    }
    await setClockOffset(database, 0);
    assert.deepEqual(await Promise.all(nodes.map(getTotal)), [1200, 1200, 1200]);
  });

  it('gives default times and --max-age again once it is corrected', async (t) => {
    const on = stage(t);
    const database = await on.database();
    const [node] = await on.nodes(database.url, 1, KEEP_90_DAYS);
    await setClockOffset(database, 3 * 365 * DAY_MS);
    await node.admin.publish(note());
    await setClockOffset(database, 0);

    const { time } = await node.admin.get(`/v1/notifications/${await node.admin.publish(note())}`);
    assert.ok(time <= fromNow(1), `${time} is in the future`);
    await setClockOffset(database, 91 * DAY_MS);
    await until(async () => (await getTotal(node)) === 0, 'both notifications to age out');
  });

  it('hides what has expired while the log takes no appends', async (t) => {
    const on = stage(t);
    const database = await on.database();
    const [node] = await on.nodes(database.url, 1);
    const [, kept] = await node.admin.publishAll([note({ expires_at: fromNow(DAY_MS) }), note()]);
    await database.query(`
      CREATE FUNCTION fail_with_disk_full() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN RAISE disk_full; END $$;
      CREATE TRIGGER disk_full BEFORE INSERT ON belfry.log EXECUTE FUNCTION fail_with_disk_full()`);
    await setClockOffset(database, 2 * DAY_MS);
    await until(async () => (await getTotal(node)) === 1, 'the expired item to be hidden');
    await sees(node.admin, 'ann', [kept]);
    assert.equal(await readMetric(node, 'overdue_notifications'), 1);

    await database.query('DROP TRIGGER disk_full ON belfry.log');
    await until(async () => (await readMetric(node, 'notifications')) === 1, 'its removal');
    await sees(node.admin, 'ann', [kept]);
    assert.equal(await readMetric(node, 'overdue_notifications'), 0);
  });
});
