// @ts-check
// What each operation costs on each shape, through the library and through HTTP.
import { startBelfry, userPath } from '../lib/belfry.js';
import { counts, page, userId } from '../lib/calls.js';
import { measure, startDriver, takeFigure } from '../lib/driver.js';
import { scoped, scratch } from '../lib/scope.js';
import { CONNECTIONS, scaled } from '../lib/settings.js';
import { copyOfStore, keptStore, load, serveShape } from '../lib/stores.js';
import { memoryBytes } from '../lib/usage.js';
import { bytes, count, figureCells, micros, perSecond, ratio, seconds } from '../report/results.js';
import { CONTENT_BYTES } from '../shapes/content.js';
import { checkRead } from '../shapes/model.js';
import { SHAPES, direct, someUsers } from '../shapes/shapes.js';
import { readSteps, writeSteps } from './costs-steps.js';

/**
 * @typedef {import("../report/results.js").Result} Result
 * @typedef {import("../shapes/shapes.js").Shape} Shape
 * @typedef {import("../lib/belfry.js").Belfry} Belfry
 * @typedef {import("./costs-steps.js").Step} Step
 * @typedef {Record<"library" | "HTTP", Map<string, import("../lib/driver.js").Figure>>} Costs
 */

/** There are hundreds of figures here, so their samples are shorter. */
const LIBRARY_SECONDS = 0.1;
const HTTP_SECONDS = 0.25;

/** @type {Map<string, Costs>} */
const measuredInThisRun = new Map();

/**
 * What a store takes, from a server that has only just started on it.
 * @param {Result} result
 * @param {Shape} shape
 * @param {Belfry} belfry
 * @param {number} loadSeconds
 */
async function footprint(result, shape, belfry, loadSeconds) {
  const empty = await scoped(async () => memoryBytes((await startBelfry()).pid));
  const memory = memoryBytes(belfry.pid) - empty;
  result.row(
    'Disk, memory and start-up',
    { Shape: shape.name },
    {
      Notifications: count(shape.count),
      Users: count(shape.users),
      Load: seconds(loadSeconds),
      File: bytes(belfry.fileBytes),
      Memory: bytes(memory),
      'Start-up': seconds(belfry.startSeconds),
    },
  );
  if (shape.count < scaled(1e6, 10_000)) {
    return;
  } // fixed costs and users would hide the rest
  const overhead = belfry.fileBytes / shape.count - CONTENT_BYTES;
  result.atMost('disk for each, past its payload', bytes(overhead), shape.named ? 224 : 200);
  result.atMost('memory for each', bytes(memory / shape.count), shape.named ? 100 : 50);
  result.atMost(
    'start-up for each million',
    seconds((belfry.startSeconds * 1e6) / shape.count),
    2e6,
  );
}

/**
 * @param {Belfry} belfry
 * @param {Step[]} steps
 * @param {Costs["HTTP"]} figures
 */
async function throughHttp(belfry, steps, figures) {
  for (const { name, calls, once } of steps) {
    const plan = once ? { once, connections: 1 } : { seconds: HTTP_SECONDS };
    figures.set(
      name,
      await measure(
        belfry,
        calls.map((call) => belfry.request(call)),
        plan,
      ),
    );
  }
}

/**
 * The fields that programs/library.c reads.
 * @param {import("../lib/calls.js").Call} call
 */
function libraryRecord({ kind, user, page: number, id, unread, body, cursor, after }) {
  const name = user === undefined ? '' : userId(user);
  const which = kind === 'retract' ? id : number;
  return [kind, name, which, unread ? '1' : '', body ?? cursor ?? after, ''].join('\0');
}

/**
 * @param {Shape} shape
 * @param {Step[]} steps
 * @param {Costs["library"]} figures
 */
async function throughLibrary(shape, steps, figures) {
  const driver = await startDriver(
    'library',
    [libraryRecord(counts(0))],
    [await copyOfStore(shape)],
  );
  for (const { name, calls, once } of steps) {
    await driver.reload(calls.map(libraryRecord));
    const plan = once ? { once } : { seconds: LIBRARY_SECONDS };
    figures.set(name, await takeFigure(driver, driver.pid, calls.length, plan));
  }
}

/**
 * Checks a loaded store against the model, and makes the calls that will be timed.
 * @param {Shape} shape
 * @param {Result} [result]
 */
async function survey(shape, result) {
  const { loadSeconds } = await keptStore(shape);
  const belfry = await serveShape(shape, 'read');
  if (result) {
    await footprint(result, shape, belfry, loadSeconds);
  }
  const [user] = someUsers(shape, 1);
  for (const call of [counts(user), page(user, { page: 2, unread: true })]) {
    await checkRead(belfry, shape, call);
  }
  return [...(await readSteps(belfry, shape)), ...(await writeSteps(belfry, shape))];
}

/**
 * @param {Belfry} belfry
 * @param {Step[]} steps the last of which marked all
 */
async function stateBytes(belfry, steps) {
  const sizes = [];
  for (const { user = 0 } of steps[steps.length - 1].calls) {
    sizes.push((await belfry.get(userPath(user))).state_bytes);
  }
  return Math.max(...sizes);
}

/**
 * @param {Result} result
 * @param {string} shape
 * @param {Step[]} steps
 * @param {Costs} costs
 */
function tabulate(result, shape, steps, costs) {
  for (const { name, once } of steps) {
    const [library, http] = [costs.library.get(name), costs.HTTP.get(name)];
    if (!library || !http) {
      continue;
    }
    const labels = { Operation: name };
    result.row('Through the library, on one thread: p50', labels, { [shape]: micros(library.p50) });
    if (once) {
      result.row('Through the library, cold reads and writes: mean CPU', labels, {
        [shape]: micros(library.cpu),
      });
      result.row('Through HTTP, one at a time: p50', labels, { [shape]: micros(http.p50) });
    } else {
      const table = `Through HTTP, on ${CONNECTIONS} connections: requests a second`;
      result.row(table, labels, { [shape]: perSecond(http.rate) });
    }
  }
}

/**
 * @param {keyof SHAPES} name
 * @param {Result} [result]
 */
async function measureShape(name, result) {
  const shape = SHAPES[name]();
  /** @type {Costs} */
  const costs = { library: new Map(), HTTP: new Map() };
  const steps = await scoped(() => survey(shape, result));
  await scoped(() => throughLibrary(shape, steps, costs.library));
  await scoped(async () => {
    const belfry = await serveShape(shape, 'write');
    await throughHttp(belfry, steps, costs.HTTP);
    result?.atMost("a user's state after marking all", bytes(await stateBytes(belfry, steps)), 127);
  });
  if (result) {
    tabulate(result, name, steps, costs);
  }
  measuredInThisRun.set(name, costs);
  return costs;
}

/**
 * Large shapes against the small one, from figures that were all taken in this run.
 * @param {Result} result
 */
async function ratios(result) {
  /** @param {keyof SHAPES} name */
  const costsOf = async (name) => measuredInThisRun.get(name) ?? measureShape(name);
  const small = await costsOf('small');
  for (const [step, name] of /** @type {const} */ ([
    ['counts', 'history'],
    ['deep page', 'history'],
    ['page 1', 'office'],
    ['publish', 'broadcast'],
  ])) {
    const large = await costsOf(name);
    for (const way of /** @type {const} */ (['library', 'HTTP'])) {
      const slowing = Number(small[way].get(step)?.rate) / Number(large[way].get(step)?.rate);
      result.atMost(`time of ${step} on ${name}, against small (${way})`, ratio(slowing), 2);
    }
  }
}

/** @param {Result} result */
async function tenMillion(result) {
  const shape = direct(scaled(1e7, 10_000), scaled(500_000, 500));
  const directory = scratch();
  const start = performance.now();
  await scoped(async () => load(await startBelfry({ directory }), shape));
  const loadSeconds = (performance.now() - start) / 1000;
  const belfry = await startBelfry({ directory });
  await footprint(result, shape, belfry, loadSeconds);
  const users = someUsers(shape, 10_000);
  for (const [name, read] of Object.entries({ counts, 'page 1': page })) {
    await checkRead(belfry, shape, read(users[0]));
    const figure = await measure(
      belfry,
      users.map((user) => belfry.request(read(user))),
    );
    result.row('Reads on that store', { Operation: name }, figureCells(figure));
  }
}

/** @type {import("../report/results.js").Case[]} */
export const costs = [
  .../** @type {Array<keyof SHAPES>} */ (Object.keys(SHAPES)).map((name) => ({
    name,
    run: async (/** @type {Result} */ result) => void (await measureShape(name, result)),
  })),
  { name: 'ratios', run: ratios },
];

/** @type {import("../report/results.js").Case[]} */
export const large = [{ name: 'direct', run: tenMillion }];
