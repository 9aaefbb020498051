// @ts-check
// Everything else, at a usual size and at ten times it, with what it does to other users' reads.
import { counts, page } from '../lib/calls.js';
import { LONGEST_SECONDS, alongside, startReplay } from '../lib/driver.js';
import { times } from '../lib/lists.js';
import { scoped, scratch } from '../lib/scope.js';
import { scaled } from '../lib/settings.js';
import { serveShape } from '../lib/stores.js';
import { format } from '../report/tables.js';
import { count, micros, ratio } from '../report/results.js';
import { office } from '../shapes/office.js';
import { SHAPES } from '../shapes/shapes.js';
import { wideSteps } from './wide-steps.js';

/**
 * @typedef {import("../report/results.js").Result} Result
 * @typedef {import("./wide-steps.js").Step} Step
 * @typedef {import("../lib/driver.js").Driver} Driver
 * @typedef {{step: Step, timeUs: number, stallUs: number}} Timing The time is NaN if it failed.
 */

const STALL_TARGET_US = 50_000;

/** How much longer a step may take on ten times the data. The slack is for caches and noise. */
const GROWTH_TARGETS = { fixed: 3, linear: 20 };

/** A step that stays this quick has nothing to show but noise. */
const NEGLIGIBLE_US = 1000;

// Enough connections to reach every thread of the server, asking about once a millisecond.
const BYSTANDERS = 8;
const BYSTANDER_PAUSE_US = 1000;

/**
 * @param {import("../lib/belfry.js").Belfry} belfry
 * @param {Step} step
 * @returns {Promise<() => Promise<number>>} what runs the step and gives its microseconds
 */
async function prepare(belfry, { requests = [], connections = 1, command }) {
  if (command) {
    return async () => {
      const start = performance.now();
      await belfry.command(command);
      return (performance.now() - start) * 1000;
    };
  }
  const driver = await startReplay(belfry, requests, connections);
  return async () => (await driver.sample(LONGEST_SECONDS, requests.length)).p50_us;
}

/**
 * @param {import("../shapes/shapes.js").Shape} shape
 * @param {number} crowd
 * @returns {Promise<Timing[]>}
 */
async function timeSteps(shape, crowd) {
  const belfry = await serveShape(shape, 'write');
  const others = times(BYSTANDERS, (index) => shape.users - 1 - index);
  const reads = [...others.map(counts), ...others.map((user) => page(user))];
  const requests = reads.map((call) => belfry.request(call));
  const bystanders = await startReplay(belfry, requests, BYSTANDERS, BYSTANDER_PAUSE_US);
  await bystanders.sample(LONGEST_SECONDS, requests.length);
  const polls = await belfry.emptyPolls(others);
  const setting = { belfry, shape, crowd, tenants: crowd / 10, polls, folder: scratch() };
  const timings = [];
  for (const step of wideSteps(setting)) {
    try {
      const { result, background } = await scoped(async () =>
        alongside(bystanders, await prepare(belfry, step)),
      );
      timings.push({ step, timeUs: result, stallUs: background.max_us });
    } catch (error) {
      console.error(`The step "${step.name}" failed: ${error}`);
      process.exitCode = 1;
      timings.push({ step, timeUs: NaN, stallUs: 0 });
    }
  }
  return timings;
}

/** @param {Result} result */
async function everything(result) {
  const full = SHAPES.office();
  const crowd = 10 * scaled(100_000, 1000);
  const usual = await scoped(() =>
    timeSteps(office(Math.round(full.count / 10), full.users), crowd / 10),
  );
  const tenfold = await timeSteps(full, crowd);
  const [items, users, tenants] = [full.count, crowd, crowd / 10].map((size) =>
    format(count(size)),
  );
  const table = `Ten times is ${items} notifications, a crowd of ${users} users and ${tenants} tenants`;
  const verdicts = tenfold.map(({ step, timeUs, stallUs }, index) => {
    const growth = timeUs / usual[index].timeUs;
    const stall = Math.max(stallUs, usual[index].stallUs);
    if (Number.isNaN(growth)) {
      result.row(table, { Step: step.name, Job: step.job }, { Verdict: '**failed**' });
      return { grows: true, stall };
    }
    const grows = growth > GROWTH_TARGETS[step.job] && timeUs > NEGLIGIBLE_US;
    const faults = [grows && 'growth', stall > STALL_TARGET_US && 'stall'].filter(Boolean);
    result.row(
      table,
      { Step: step.name, Job: step.job },
      {
        Usual: micros(usual[index].timeUs),
        'Ten times': micros(timeUs),
        Growth: ratio(growth),
        'Longest stall': micros(stall),
        Verdict: faults.length > 0 ? `**missed: ${faults.join(', ')}**` : 'met',
      },
    );
    return { grows, stall };
  });
  const stalls = verdicts.map(({ stall }) => stall);
  result.atMost(
    "longest stall of other users' reads",
    micros(Math.max(...stalls)),
    STALL_TARGET_US,
  );
  result.atMost(
    'steps that fail or outgrow their job',
    count(verdicts.filter(({ grows }) => grows).length),
    0,
  );
}

/** @type {import("../report/results.js").Case[]} */
export const wide = [{ name: 'everything', run: everything }];
