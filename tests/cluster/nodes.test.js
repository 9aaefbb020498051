// Nodes that share a log: what they agree on, how they join, and whom they refuse.

import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'node:test';

import { note, notes, refused, sees } from '../http/helpers.js';
import { openStream } from '../http/streams.js';
import { keepPostgres } from '../support/cluster.js';
import { freePort, temporaryFolder } from '../support/process.js';
import { ADMIN_KEY, runBelfry, startProcess, TOKEN_SECRET } from '../support/server.js';
import {
  assertCommandFails,
  assertNodeRejected,
  assertSameState,
  EAGER,
  headOf,
  stage,
  stateOf,
  untilTrimmed,
} from './helpers.js';

keepPostgres();

const added = ({ changes }) => changes.map((change) => change.item.id);

async function succeeds(...args) {
  const { status, stderr } = await runBelfry(args);
  assert.equal(status, 0, stderr);
}

describe('nodes', () => {
  it("show each other's writes at once, share cursors, and wake each other's streams", async (t) => {
    const on = stage(t);
    const nodes = await on.nodes((await on.database()).url, 3);
    const [one, two, three] = nodes.map((node) => node.admin);
    const cursor = await one.cursor('ann');
    const stream = await openStream(t, three, 'ann');
    for (let id = 1; id <= 30; id++) {
      assert.equal(await nodes[id % 3].admin.publish(note({ key: `${id}` })), id);
      assert.equal((await nodes[(id + 1) % 3].admin.counts('ann')).total, id);
    }
    assert.equal(added(await two.changes('ann', { cursor })).length, 30);
    assert.equal(added((await stream.news()).data)[0], 1);
    const other = note({ key: '1', title: 'Other' });
    await refused(three.request('POST', '/v1/notifications', { body: other }), 409);
    assert.equal((await two.mark('ann', { set: { read: true }, range: [1, 10] })).unread, 20);
    await assertSameState(nodes);
  });

  it('join from a snapshot and the tail of a trimmed log', async (t) => {
    const on = stage(t);
    const database = await on.database();
    const [first] = await on.nodes(database.url, 1, EAGER);
    const cursor = await first.admin.cursor('ann');
    await first.admin.publishAll(notes(6, () => ({ body: 'x'.repeat(1e6) })));
    await first.admin.publish(note({ to: { users: ['ann', 'bob'] } }));
    await first.admin.mark('ann', { set: { read: true }, ids: [2, 7] });
    const filler = note({ to: { users: [] }, body: 'x'.repeat(1e6) });
    await untilTrimmed(database, 1, async () => {
      await first.admin.retract(await first.admin.publish(filler));
    });
    await first.admin.delete('/v1/users/bob');

    const [second] = await on.nodes(database.url, 1);
    await assertSameState([first, second]);
    assert.deepEqual(added(await second.admin.changes('ann', { cursor, limit: 2 })), [1, 2]);
    await second.halt();
    await succeeds('check', '--data', second.directory);
  });

  it('snapshot a quiet cluster daily, and load no snapshot that is damaged', async (t) => {
    const on = stage(t);
    const database = await on.database();
    const [node] = await on.nodes(database.url, 1);
    await node.admin.publish(note());
    const age = "UPDATE belfry.snapshots SET touched_at = now() - interval '25 hours'";
    await untilTrimmed(database, 1, () => database.query(`${age} WHERE position IS NOT NULL`));
    await node.halt();
    await database.query("UPDATE belfry.chunks SET records = records || '\\x00'");
    await assertNodeRejected(database.url, /chunk 0 of the snapshot fails its checksum/);
  });

  it('keep their store over a clean stop, and trust none of it after any other', async (t) => {
    const on = stage(t);
    const database = await on.database();
    const [node] = await on.nodes(database.url, 1);
    const ids = await node.admin.publishAll(notes(3));
    await node.kill();
    await assertCommandFails(['serve', '--data', node.directory], /did not stop cleanly/);
    writeFileSync(join(node.directory, 'data.mdb'), Buffer.alloc(16384, 'torn'));
    await node.start();
    await sees(node.admin, 'ann', ids);

    await node.halt();
    await database.query(
      "UPDATE belfry.log SET commands = overlay(commands PLACING 'x' FROM 9) WHERE position = 2",
    );
    await node.start();
    await sees(node.admin, 'ann', ids);
    await assertNodeRejected(database.url, /row 2 of belfry.log is missing or fails its checksum/);
  });
});

describe('a node is refused', { concurrency: true }, () => {
  it('if it differs from a running one, but secrets can rotate', async (t) => {
    const on = stage(t);
    const { url, query } = await on.database();
    const other = 'another-secret-for-tests';
    const [first] = await on.nodes(url, 1);
    await Promise.all([
      assertNodeRejected(url, /BELFRY_ADMIN_KEY differs/, { env: { BELFRY_ADMIN_KEY: other } }),
      assertNodeRejected(url, /BELFRY_TOKEN_SECRET differs/, {
        env: { BELFRY_TOKEN_SECRET: other, BELFRY_TOKEN_SECRET_OLD: TOKEN_SECRET },
      }),
      assertNodeRejected(url, /--max-age differs .* \(process \d+ on /, {
        flags: ['--max-age', '1d'],
      }),
      assertNodeRejected(url, /--max-count differs/, { flags: ['--max-count', '5'] }),
    ]);
    assert.doesNotMatch(`${await query('TABLE belfry.nodes')}`, /for-tests/);

    const [second] = await on.nodes(url, 1, { env: { BELFRY_ADMIN_KEY_OLD: other } });
    await first.halt();
    await on.nodes(url, 1, { env: { BELFRY_ADMIN_KEY: other, BELFRY_ADMIN_KEY_OLD: ADMIN_KEY } });
    await second.client(other).counts('ann');
  });

  it('without secrets, a sound URL, or PostgreSQL; and no password is shown', async () => {
    const url = `postgresql://belfry:hunter2@127.0.0.1:${await freePort()}/app`;
    const messages = await Promise.all([
      assertNodeRejected(url, /set BELFRY_ADMIN_KEY and/, {
        env: { BELFRY_TOKEN_SECRET: undefined },
      }),
      assertNodeRejected(url, /PostgreSQL: .*refused/),
      assertNodeRejected(url.replace('postgresql', 'mysql'), /--postgres must be a URL/),
    ]);
    assert.doesNotMatch(messages.join(), /hunter2/);
  });

  it("by another format, or with another cluster's folder, which it leaves alone", async (t) => {
    const on = stage(t);
    const [database, empty] = [await on.database(), await on.database()];
    const [node] = await on.nodes(database.url, 1);
    await node.admin.publish(note());
    await node.halt();
    await assertNodeRejected(empty.url, /belongs to a cluster that is not in this database/, node);
    await sees((await on.keep(startProcess({ directory: node.directory }))).admin, 'ann', [1]);
    await database.query('UPDATE belfry.cluster SET schema_format = 99');
    await assertNodeRejected(database.url, /the cluster has format 99\.\d+, but this release/);
  });
});

it('a store moves into a cluster and back, with its ids, keys, flags and cursors', async (t) => {
  const on = stage(t);
  const database = await on.database();
  const single = await on.keep(startProcess());
  const cursor = await single.admin.cursor('ann');
  await single.admin.publishAll(notes(3, (i) => ({ key: `${i}` })));
  await single.admin.mark('ann', { set: { read: true }, ids: [2] });
  const before = await stateOf(single);
  const moveIn = ['to-cluster', '--data', single.directory, '--postgres', database.url];
  const directory = join(temporaryFolder(), 'back');
  const moveOut = ['from-cluster', '--data', directory, '--postgres', database.url];
  await assertCommandFails(moveIn, /in use/);
  await assertCommandFails(moveOut, /holds no cluster/);
  assert.ok(!existsSync(directory));
  await single.halt();
  await assertNodeRejected(database.url, /holds a single node's store.*to-cluster/, single);
  await succeeds(...moveIn);
  await assertCommandFails(moveIn, /already holds a cluster/);

  const [node] = await on.nodes(database.url, 1);
  assert.deepEqual(await stateOf(node), before);
  assert.deepEqual(await node.admin.publishAll([note({ key: '0' }), note()]), [1, 4]);
  const [after, head] = [await stateOf(node), await headOf(database)];
  await node.halt();
  await database.query(`SELECT belfry.publish('${JSON.stringify(note())}')`);
  await assertCommandFails(moveOut, /still wait in belfry.outbox/);
  await database.query('DELETE FROM belfry.outbox');
  await succeeds(...moveOut);
  assert.equal(await headOf(database), head);
  await assertNodeRejected(database.url, /holds a single node's store/, { directory });

  const back = await on.keep(startProcess({ directory }));
  assert.deepEqual(await stateOf(back), after);
  assert.equal((await back.admin.changes('ann', { cursor })).changes.length, 5);
});
