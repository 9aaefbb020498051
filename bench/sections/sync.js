// @ts-check
// What it costs to keep clients up to date: polls, open streams, and a log that stays bounded.
import { strictEqual } from 'node:assert';
import { setTimeout as sleep } from 'node:timers/promises';

import { startBelfry } from '../lib/belfry.js';
import { addressed, publishTo, userId } from '../lib/calls.js';
import { measure, measureInTurns } from '../lib/driver.js';
import { times } from '../lib/lists.js';
import { scoped } from '../lib/scope.js';
import { scaled, settings } from '../lib/settings.js';
import { notifications, publishAll, serveShape } from '../lib/stores.js';
import { measureDelivery, openStreams } from '../lib/streams.js';
import { cpuMeter, memoryBytes } from '../lib/usage.js';
import { startCeiling } from '../peers/nginx.js';
import { bytes, count, figureCells, micros, ratio, share } from '../report/results.js';
import { content } from '../shapes/content.js';
import { checkRead } from '../shapes/model.js';
import { office } from '../shapes/office.js';
import { SHAPES, direct, someUsers } from '../shapes/shapes.js';

/** @typedef {import("../report/results.js").Result} Result */

const TABLE = 'Polls, streams and writes';

/** A whole round of heartbeats, which are an idle stream's only work. */
const IDLE_SECONDS = 25;

/** @param {Result} result */
async function poll(result) {
  /** @param {import("../shapes/shapes.js").Shape} shape */
  async function pollsOf(shape) {
    const belfry = await serveShape(shape, 'read');
    const calls = await belfry.emptyPolls(someUsers(shape, shape.users));
    await checkRead(belfry, shape, calls[0]);
    return {
      name: `empty poll, ${shape.count.toLocaleString('en')} notifications`,
      endpoint: belfry,
      requests: calls.map((call) => belfry.request(call)),
      calls,
    };
  }
  const full = SHAPES.office();
  const [small, large] = [await pollsOf(office(100, full.users)), await pollsOf(full)];
  const nginx = await startCeiling(large.endpoint, large.calls[0]);
  const loads = [small, large, { ...large, name: nginx.name, endpoint: nginx }];
  const figures = await measureInTurns(loads);
  loads.forEach(({ name }, at) => result.row(TABLE, { Operation: name }, figureCells(figures[at])));
  const [few, many, ceiling] = figures;
  result.atLeast('empty poll on office, against nginx', ratio(many.rate / ceiling.rate), 0.8);
  result.atLeast('the same, against 100 notifications', ratio(many.rate / few.rate), 0.9);
}

/** @param {Result} result */
async function streams(result) {
  const open = scaled(15_000, 300);
  const belfry = await startBelfry();

  /** @type {(name: string, firstUser: number) => Promise<number>} */
  async function writeRate(name, firstUser) {
    const calls = times(open, (index) => publishTo(firstUser + index, content(index)));
    const figure = await measure(
      belfry,
      calls.map((call) => belfry.request(call)),
    );
    result.row(TABLE, { Operation: name }, figureCells(figure));
    return figure.rate;
  }

  const before = memoryBytes(belfry.pid);
  const beside = await scoped(async () => {
    const driver = await openStreams(belfry, open);
    const delivery = await measureDelivery(driver, belfry);
    const name = `${open.toLocaleString('en')} streams`;
    result.row(TABLE, { Operation: `delivery of a broadcast to ${name}` }, figureCells(delivery));
    result.atMost(`p99 of a broadcast to ${name}`, micros(delivery.p99), 300_000);
    const perStream = (memoryBytes(belfry.pid) - before) / open;
    result.atMost('memory for each stream', bytes(perStream), 20 * 1024);

    const idleMs = IDLE_SECONDS * 1000 * (settings.quick ? 0.1 : 1);
    const cpuUs = cpuMeter(belfry.pid);
    await sleep(idleMs);
    result.atMost('part of a core while they idle', share(cpuUs() / 1000 / idleMs), 0.01);

    const rate = await writeRate('publish to others, streams open', open);
    await writeRate("publish to the streams' users", 0);
    return rate;
  });
  await sleep(1000); // for the server to free the streams
  const alone = await writeRate('publish, no streams', open);
  result.atLeast('publishes with them open, against none', ratio(beside / alone), 0.7);
}

/** @param {Result} result */
async function ring(result) {
  const [kept, changeLog] = [scaled(100_000, 1000), scaled(1_000_000, 10_000)];
  const belfry = await startBelfry({
    flags: ['--max-count', `${kept}`, '--change-log', `${changeLog}`],
  });
  const shape = direct(50 * kept, Math.ceil(kept / 20));

  /** @type {(done: number, laps: number) => Promise<{file: number, memory: number}>} */
  async function runTo(done, laps) {
    await publishAll(belfry, notifications(shape, done * kept + 1, laps * kept));
    const sizes = { file: belfry.fileBytes, memory: memoryBytes(belfry.pid) };
    const { notifications: held, changes_kept: changes } = await belfry.get('/v1/stats');
    result.row(
      `A ring of ${kept.toLocaleString('en')} notifications`,
      { Laps: `${laps}` },
      {
        Held: count(held),
        'Changes kept': count(changes),
        File: bytes(sizes.file),
        Memory: bytes(sizes.memory),
      },
    );
    return sizes;
  }

  const early = await runTo(0, 5);
  const late = await runTo(5, 50);
  result.atMost('file after 50 laps, against 5', ratio(late.file / early.file), 1.1);
  result.atMost('memory after 50 laps, against 5', ratio(late.memory / early.memory), 1.1);
}

/** @param {Result} result */
async function messages(result) {
  const [clients, total, size] = [1000, scaled(1000, 10), 1e6];
  const belfry = await startBelfry();
  const to = JSON.stringify({ users: times(clients, userId) });
  for (let id = 1; id <= total; id++) {
    const body = JSON.parse(content(id))
      .body.repeat(size / 100)
      .slice(0, size);
    const message = addressed(to, JSON.stringify({ title: `Message ${id}`, body }));
    await belfry.send('POST', '/v1/notifications', message).answered;
  }
  strictEqual(await belfry.held(clients - 1), total);
  result.row(
    'Messages of 1 MB that no client fetches',
    { Messages: total.toLocaleString('en'), Clients: clients.toLocaleString('en') },
    {
      File: bytes(belfry.fileBytes),
      Memory: bytes(memoryBytes(belfry.pid)),
      'A copy for each would be': bytes(total * size * clients),
    },
  );
  result.atMost(
    'file, against one copy of the messages',
    ratio(belfry.fileBytes / (total * size)),
    1.1,
  );
}

/** @type {import("../report/results.js").Case[]} */
export const sync = [poll, streams, ring, messages].map((run) => ({ name: run.name, run }));
