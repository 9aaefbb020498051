// Nodes that die, stall or lose a connection while others write.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { it } from 'node:test';

import { note } from '../../http/helpers.js';
import { openStream } from '../../http/streams.js';
import { keepPostgres } from '../../support/cluster.js';
import { within } from '../../support/wait.js';
import { EAGER, headOf, publishSql, stage, untilDrained, untilTrimmed } from '../helpers.js';
import { startWriters } from './load.js';

keepPostgres();

/** A relay to PostgreSQL. `cutAt` hangs up on the node whose next message holds some text. */
async function startRelay(database) {
  const url = new URL(database.url);
  const port = Number(url.port);
  let trap;
  const relay = createServer({ noDelay: true }, (node) => {
    const postgres = connect({ port, host: '127.0.0.1', noDelay: true });
    let cut = false;
    [node, postgres].forEach((socket) => socket.on('error', () => {}));
    postgres.on('data', (bytes) => cut || node.write(bytes)).on('close', () => node.destroy());
    node.on('close', () => cut || postgres.destroy());
    node.on('data', (bytes) => {
      if (!trap || !bytes.includes(trap.text)) {
        postgres.write(bytes);
        return;
      }
      cut = true;
      node.destroy();
      trap.resolve((part = bytes.length) => once(postgres.end(bytes.subarray(0, part)), 'close'));
      trap = undefined;
    });
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  url.port = relay.address().port;
  return {
    url: url.href,
    /** Gives a function that delivers that message after all, or its first bytes. */
    cutAt: (text) => within(new Promise((resolve) => (trap = { text, resolve })), 'the cut'),
    stop: () => once(relay.close(), 'close'),
  };
}

it('nodes are killed in turn, while the application publishes in SQL too', async (t) => {
  const on = stage(t);
  const database = await on.database();
  const nodes = await on.nodes(database.url, 3, EAGER);
  const writers = startWriters(t, nodes);
  for (const node of nodes) {
    await writers.advance();
    const some = Array.from({ length: 200 }, (_, i) => note({ title: `sql ${node.port} ${i}` }));
    const publishing = database.query(some.map((one) => publishSql(one)).join('\n'));
    await writers.advance([node]);
    await node.kill();
    await writers.advance(nodes.filter((other) => other !== node));
    await Promise.all([node.start(), publishing]);
  }
  await writers.advance();
  await untilDrained(database);
  const notifications = await writers.verify();
  assert.equal(notifications.filter(({ title }) => title.startsWith('sql')).length, 600);
});

it('a node is paused until the log is trimmed past it, and rebuilds itself', async (t) => {
  const on = stage(t);
  const database = await on.database();
  const nodes = [...(await on.nodes(database.url, 1)), ...(await on.nodes(database.url, 2, EAGER))];
  const [paused, ...others] = nodes;
  const cursor = await paused.admin.cursor('ann');
  const stream = await openStream(t, paused.admin, 'bob');
  const writers = startWriters(t, nodes);
  await writers.advance();
  process.kill(paused.pid, 'SIGSTOP');
  const id = await writers
    .advance(others)
    .then(async () => untilTrimmed(database, await headOf(database)))
    .then(() => others[0].admin.publish(note({ title: 'while it was paused' })))
    .finally(() => process.kill(paused.pid, 'SIGCONT'));

  const { status } = await paused.admin.request('GET', `/v1/notifications/${id}`);
  assert.ok(status === 200 || status === 503, `a stale ${status}`);
  await stream.ended();
  await writers.advance();
  await writers.verify();
  assert.match(paused.log, /so it rebuilds its store/);
  assert.equal((await paused.admin.changes('ann', { cursor })).changes[0].item.id, 1);
});

it('a connection is cut before, within or long before a commit', async (t) => {
  const on = stage(t);
  const database = await on.database();
  const relay = await on.keep(startRelay(database));
  const nodes = [...(await on.nodes(relay.url, 1)), ...(await on.nodes(database.url, 2))];
  const writers = startWriters(t, nodes);
  const fates = {
    'half arrives': (deliver) => deliver(40),
    'it commits, and the answer is lost': (deliver) => deliver(),
    'it arrives after its own retry': (deliver, answer) => answer.then(() => deliver()),
  };
  const ids = new Map();
  for (const [title, fate] of Object.entries(fates)) {
    await writers.advance();
    const cut = relay.cutAt(title);
    const answer = nodes[0].admin.publish(note({ title }));
    await fate(await cut, answer);
    ids.set(title, await answer);
  }
  await writers.advance();
  const held = new Map((await writers.verify()).map(({ title, id }) => [title, id]));
  ids.forEach((id, title) => assert.equal(held.get(title), id));
});
