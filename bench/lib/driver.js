// @ts-check
// Steers the measuring programs (see programs/sample.h) and turns their samples into figures.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';

import { median } from './lists.js';
import { defer, scoped, scratch } from './scope.js';
import { BUILD, CONNECTIONS, settings } from './settings.js';
import { cpuMeter } from './usage.js';

/**
 * @typedef {string | Uint8Array} Bytes
 *
 * @typedef {object} Endpoint A server on loopback.
 * @property {number} port
 * @property {number} pid
 * @property {"http" | "redis" | "postgres" | "mariadb" | "mongodb"} protocol
 * @property {Bytes[]} [opening] what each connection sends first
 *
 * @typedef {object} Sample
 * @property {number} requests
 * @property {number} seconds
 * @property {number} bytes
 * @property {number} p50_us
 * @property {number} p99_us
 * @property {number} max_us
 *
 * @typedef {object} Figure Medians of the samples.
 * @property {number} rate a second
 * @property {number} spread half the range of the middle half of the rates, as a share of their median
 * @property {number} p50 in microseconds, like the next three
 * @property {number} p99
 * @property {number} cpu the server's, for each request
 * @property {number} clientCpu the measuring program's
 * @property {number} requests how many were made in all, warming up included
 *
 * @typedef {object} Plan
 * @property {number} [connections]
 * @property {boolean} [once] no warming up, and no request is repeated
 * @property {number} [seconds] the length of a sample, as a multiple of the usual
 * @property {number} [samples] their number, likewise
 * @property {number} [warming] how many requests come first, if more than one pass
 *
 * @typedef {Awaited<ReturnType<typeof startDriver>>} Driver
 */

/** No sample runs longer than this. */
export const LONGEST_SECONDS = 300;

/**
 * @param {string} path
 * @param {Bytes[]} records
 */
function writeScript(path, records) {
  const framed = records.flatMap((record) => {
    const size = Buffer.allocUnsafe(4);
    size.writeUInt32LE(Buffer.byteLength(record));
    return [size, typeof record === 'string' ? Buffer.from(record) : record];
  });
  writeFileSync(path, Buffer.concat(framed));
}

/**
 * Starts a measuring program, until the scope ends.
 * @param {"replay" | "streams" | "library"} program
 * @param {Bytes[]} records
 * @param {Array<string | number>} args
 */
export async function startDriver(program, records, args) {
  const script = join(scratch(), 'script');
  writeScript(script, records);
  const child = spawn(join(BUILD, `bench-${program}`), [script, ...args.map(String)]);
  const errors = text(child.stderr);
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  await once(child, 'spawn');
  const closed = once(child, 'close');
  const interrupt = () => child.kill('SIGUSR1');
  defer(() => (interrupt(), child.stdin.end(), closed));
  child.stdin.on('error', () => {}); // the program has ended, and `reply` says why

  async function reply() {
    const line = await lines.next();
    if (line.done) {
      throw new Error(`bench-${program}: ${await errors}`);
    }
    return JSON.parse(line.value);
  }

  await reply();
  return {
    pid: Number(child.pid),
    interrupt,
    /** @returns {Promise<Sample>} */
    sample(seconds = LONGEST_SECONDS, limit = Number.MAX_SAFE_INTEGER) {
      child.stdin.write(`${seconds} ${limit}\n`);
      return reply();
    },
    /** @param {Bytes[]} replacement */
    async reload(replacement) {
      writeScript(script, replacement);
      child.stdin.write('reload\n');
      await reply();
    },
  };
}

/**
 * @param {Endpoint} endpoint
 * @param {Bytes[]} requests
 */
export function startReplay(endpoint, requests, connections = CONNECTIONS, pauseUs = 0) {
  const { port, protocol, opening = [] } = endpoint;
  const args = [opening.length, port, protocol, connections, pauseUs];
  return startDriver('replay', [...opening, ...requests], args);
}

/**
 * @param {number[]} rates
 */
export function summarize(rates) {
  const sorted = [...rates].sort((a, b) => a - b);
  const quarter = sorted.length >> 2;
  const rate = median(rates);
  return { rate, spread: (sorted[sorted.length - 1 - quarter] - sorted[quarter]) / 2 / rate };
}

/**
 * Warms up a driver whose script holds `count` requests, by one pass over them, to take samples.
 * @param {Driver} driver
 * @param {number} pid whose CPU time counts
 * @param {number} count
 * @param {Plan} plan
 */
async function startSeries(driver, pid, count, plan = {}) {
  const length = Math.min(settings.samples * (plan.samples ?? 1), plan.once ? count : Infinity);
  /** @param {number} index so that the samples share out every request */
  const shareOf = (index) => Math.floor((count + index) / length);
  const warming = Math.max(count, plan.connections ?? CONNECTIONS, plan.warming ?? 0);
  const warmed = plan.once ? 0 : (await driver.sample(LONGEST_SECONDS, warming)).requests;
  /** @type {Array<Sample & {cpu: number, clientCpu: number}>} */
  const samples = [];
  return {
    isDone: () => samples.length === length,
    async takeSample() {
      const limit = plan.once ? shareOf(samples.length) : undefined;
      const meters = [pid, driver.pid].map(cpuMeter);
      const sample = await driver.sample(settings.seconds * (plan.seconds ?? 1), limit);
      const [cpu, clientCpu] = meters.map((usedUs) => usedUs() / sample.requests);
      samples.push({ ...sample, cpu, clientCpu });
    },
    /** @returns {Figure} */
    figure: () => ({
      ...summarize(samples.map((sample) => sample.requests / sample.seconds)),
      p50: median(samples.map((sample) => sample.p50_us)),
      p99: median(samples.map((sample) => sample.p99_us)),
      cpu: median(samples.map((sample) => sample.cpu)),
      clientCpu: median(samples.map((sample) => sample.clientCpu)),
      requests: samples.reduce((sum, sample) => sum + sample.requests, warmed),
    }),
  };
}

/**
 * A machine's speed drifts by more than some systems differ. So they take turns, a sample each,
 * forwards and then backwards.
 * @param {Array<Awaited<ReturnType<typeof startSeries>>>} all
 */
async function takeTurns(all) {
  for (let left = [...all]; left.length > 0; left = left.filter((one) => !one.isDone()).reverse()) {
    for (const series of left) {
      await series.takeSample();
    }
  }
  return all.map((series) => series.figure());
}

/**
 * @param {Parameters<typeof startSeries>} series
 */
export async function takeFigure(...series) {
  return (await takeTurns([await startSeries(...series)]))[0];
}

/**
 * Measures several servers side by side. Only one is asked at a time.
 * @param {Array<{endpoint: Endpoint, requests: Bytes[], plan?: Plan}>} loads
 */
export function measureInTurns(loads) {
  return scoped(async () => {
    const all = [];
    for (const { endpoint, requests, plan } of loads) {
      const driver = await startReplay(endpoint, requests, plan?.connections);
      all.push(await startSeries(driver, endpoint.pid, requests.length, plan));
    }
    return takeTurns(all);
  });
}

/**
 * @param {Endpoint} endpoint
 * @param {Bytes[]} requests
 * @param {Plan} [plan]
 */
export async function measure(endpoint, requests, plan) {
  return (await measureInTurns([{ endpoint, requests, plan }]))[0];
}

/**
 * Sends every request exactly once.
 * @param {Endpoint} endpoint
 * @param {Bytes[]} requests
 */
export function sendAll(endpoint, requests, connections = CONNECTIONS) {
  return scoped(async () => {
    const driver = await startReplay(endpoint, requests, connections);
    const sample = await driver.sample(LONGEST_SECONDS, requests.length);
    if (sample.requests < requests.length) {
      throw new Error('the requests took too long');
    }
    return sample;
  });
}

/**
 * Does `work` while a driver runs, and gives the outcome of both.
 * @template T
 * @param {Driver} driver
 * @param {() => Promise<T>} work
 */
export async function alongside(driver, work) {
  const [background, result] = await Promise.all([
    driver.sample(),
    work().finally(driver.interrupt),
  ]);
  return { background, result };
}
