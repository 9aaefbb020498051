// Publishing in SQL, inside an application's own transaction.

import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { names, note, sorted } from '../http/helpers.js';
import { deploy } from '../support/cluster.js';
import { serverFor, sharedServer } from '../support/server.js';
import { until } from '../support/wait.js';
import { listAll, openSession, publishSql, stage, untilDrained } from './helpers.js';

describe('the outbox', () => {
  const shared = sharedServer({}, deploy);
  const query = (sql) => shared.server.database.query(sql);

  async function titles(api) {
    await untilDrained(shared.server.database);
    return (await listAll(api)).map(({ title }) => title);
  }

  it('publishes what commits, in order, and nothing that rolls back', async () => {
    const api = shared.tenant();
    const publish = (title) => publishSql(note({ title }), api.tenant);
    await query(`
      BEGIN; ${publish('rolled back')} ROLLBACK;
      BEGIN; ${publish('first')} SAVEPOINT s; ${publish('undone')} ROLLBACK TO s;
      SELECT belfry.publish(jsonb_build_object('to', '{"users": ["ann"]}'::jsonb, 'title', 'é''s'),
                            tenant => '${api.tenant}');
      COMMIT;
      SELECT belfry.publish('${JSON.stringify(note({ title: 'no tenant' }))}');`);
    assert.deepEqual(await titles(api), ['first', "é's"]);
    assert.deepEqual(await titles(shared.server.admin), ['no tenant']);
  });

  it('is not held up by a long transaction, and misses nothing when that commits', async (t) => {
    const api = shared.tenant();
    const slow = await stage(t).keep(openSession(shared.server.database));
    await slow.run(`BEGIN; ${publishSql(note({ title: 'slow' }), api.tenant)}`);
    await query(publishSql(note({ title: 'quick' }), api.tenant));
    assert.deepEqual(await titles(api), ['quick']);
    await api.publish(note({ title: 'over HTTP' }));
    await slow.run('COMMIT');
    assert.deepEqual(await titles(api), ['quick', 'over HTTP', 'slow']);
  });

  it('publishes each once while three nodes race for it', async () => {
    const api = shared.tenant();
    const some = (first) => `
      SELECT count(belfry.publish(json_build_object('to', '{"everyone": true}'::json, 'title',
             n::text), '${api.tenant}')) FROM generate_series(${first}, ${first + 1499}) AS n;`;
    await Promise.all([0, 1500, 3000].map((first) => query(some(first))));
    assert.deepEqual(sorted((await titles(api)).map(Number)), [...Array(4500).keys()]);
  });

  it('puts what is invalid among the rejects, with the reason, and goes on', async () => {
    const api = shared.tenant();
    const keyed = (title) => publishSql(note({ title, key: 'k' }), api.tenant);
    await query(`
      BEGIN;
      ${publishSql('{"to": ', api.tenant)}
      ${publishSql({ title: 'For nobody' }, api.tenant)}
      ${publishSql(note(), '')}
      SELECT belfry.publish(NULL), belfry.publish(repeat(' ', 40000000));
      ${keyed('kept')} ${keyed('kept')} ${keyed('in conflict')}
      ${publishSql(note({ title: 'last' }), api.tenant)}
      COMMIT;`);
    assert.deepEqual(await titles(api), ['kept', 'last']);
    const rejects = await until(async () => {
      const rows = await query(
        'SELECT code, reason, left(notification, 99) FROM belfry.rejects ORDER BY id',
      );
      return rows.length >= 6 && rows.map((row) => row.join(' | '));
    }, 'the rejects');
    const expected = [
      /^invalid \| .*JSON.* \| \{"to": $/,
      /^invalid \| to .*For nobody/,
      /^invalid \| tenant /,
      /^invalid \| .* \| $/,
      /^too_large \| .*32 MiB/,
      /^conflict \| .*key.*in conflict/,
    ];
    assert.equal(rejects.length, expected.length);
    rejects.forEach((reject, index) => assert.match(reject, expected[index]));
  });

  it('is open to a role only once it is granted, and shows that role nothing', async () => {
    const api = shared.tenant();
    const publish = `SET ROLE app; ${publishSql(note(), api.tenant)}`;
    await query('CREATE ROLE app; GRANT USAGE ON SCHEMA belfry TO app');
    await assert.rejects(query(publish), /permission denied for function publish/);
    await query('GRANT EXECUTE ON FUNCTION belfry.publish(text, text) TO app');
    await query(publish);
    assert.deepEqual(await titles(api), ['Hello']);
    await assert.rejects(query('SET ROLE app; TABLE belfry.log'), /permission denied/);
  });
});

it('the outbox rejects no row that fits in the index, however many are waiting', async (t) => {
  const cluster = await serverFor(t, { flags: ['--index-memory', '16M'] }, deploy);
  const statement = publishSql(note({ to: { users: names(100, 'user-') } }));
  await cluster.database.query(`BEGIN; ${statement.repeat(400)} COMMIT`);
  await untilDrained(cluster.database);
  assert.equal((await cluster.admin.counts('user-7')).total, 400);
});
