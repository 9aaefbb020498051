// @ts-check
// Runs the same operations on Belfry and on its peers in turn, checks each, and compares them.
import { measureInTurns } from '../lib/driver.js';
import { flushDisk } from '../lib/programs.js';
import { scoped } from '../lib/scope.js';
import { CONNECTIONS, settings } from '../lib/settings.js';
import { serveShape } from '../lib/stores.js';
import { startCeiling } from '../peers/nginx.js';
import { Unavailable } from '../peers/peer.js';
import { figureCells, ratio } from '../report/results.js';
import { checkRead, entries } from '../shapes/model.js';

/**
 * @typedef {import("../lib/calls.js").Call} Call
 * @typedef {import("../lib/calls.js").System} System
 * @typedef {import("../lib/driver.js").Figure} Figure
 * @typedef {import("../lib/driver.js").Plan} Plan
 * @typedef {import("../peers/peer.js").Peer} Peer
 * @typedef {import("../report/results.js").Result} Result
 *
 * @typedef {object} Rival A peer's part in an operation.
 * @property {Peer} peer
 * @property {number} [target] how many times its rate Belfry should reach
 * @property {number} [calls] takes only this many of the calls
 * @property {number} [connections] fewer, where more would only queue for minutes
 *
 * @typedef {object} Operation
 * @property {string} name
 * @property {Call[]} calls
 * @property {Rival[]} rivals
 * @property {Plan} [plan]
 * @property {number} [warming] Belfry's alone: see Plan
 * @property {{target?: number}} [ceiling] to measure nginx too
 * @property {(system: System, calls: Call[]) => Promise<(figure: Figure) => Promise<void>>} [check]
 *   For writes: looks before they are made, and returns what looks afterwards.
 *
 * @typedef {object} Contest
 * @property {import("../shapes/shapes.js").Shape} shape
 * @property {(belfry: import("../lib/belfry.js").Belfry) => Promise<Operation[]>} operations
 * @property {(user: number) => import("../shapes/model.js").Entry[]} [fanOut] default: all of it
 * @property {boolean} [writes]
 * @property {boolean} [registered]
 *
 * @typedef {Partial<Rival> & {system: System, constant?: boolean, warming?: number}} Part Belfry, nginx or a rival.
 * @typedef {{system: string, figure: Figure, connections?: number, target?: number}} Entrant
 */

export const TABLE = 'Belfry and its peers';

/**
 * Adds the rows and targets of one operation.
 * @param {Result} result
 * @param {string} operation
 * @param {Entrant[]} entrants Belfry first
 */
export function compare(result, operation, entrants) {
  for (const [place, { system, figure, connections = CONNECTIONS, target }] of entrants.entries()) {
    const lead = ratio(entrants[0].figure.rate / figure.rate);
    result.row(
      TABLE,
      { Operation: operation, System: system },
      { Clients: `${connections}`, ...figureCells(figure), Belfry: place > 0 ? lead : '' },
    );
    if (target) {
      result.atLeast(`${operation}, against ${system}`, lead, target);
    }
  }
}

/**
 * Does a peer's work, or notes why not.
 * @param {Result} result
 * @param {{name: string}} peer
 * @param {() => Promise<void>} work
 */
export async function withPeer(result, { name }, work) {
  try {
    if (settings.without.includes(name)) {
      throw new Unavailable('--without names it');
    }
    await work();
  } catch (error) {
    if (!(error instanceof Unavailable)) {
      throw error;
    }
    result.notes.push(`Skipped ${name}: ${error.message}.`);
  }
}

/**
 * Starts a peer with the inboxes that it will be asked for.
 * @param {Peer} peer
 * @param {Contest} contest
 * @param {Operation[]} operations
 */
function startPeer(peer, contest, operations) {
  const { shape, fanOut = (user) => [...entries(shape, user)] } = contest;
  const asked = operations.flatMap(({ calls, rivals }) =>
    rivals.filter((rival) => rival.peer === peer).flatMap((rival) => calls.slice(0, rival.calls)),
  );
  const users = [...new Set(asked.flatMap(({ user }) => user ?? []))].sort((a, b) => a - b);
  return peer.start({
    ...contest,
    inboxes: users.map((user) => ({ user, entries: fanOut(user) })),
  });
}

/**
 * A system's load in an operation, and what checks it afterwards.
 * @param {Contest["shape"]} shape
 * @param {Operation} operation
 * @param {Part} part
 */
async function prepare(shape, operation, { system, ...rival }) {
  const calls = operation.calls.slice(0, rival.calls);
  async function checkReads() {
    for (const call of new Set([calls[0], calls[calls.length >> 1], calls[calls.length - 1]])) {
      await checkRead(system, shape, call);
    }
  }
  return {
    endpoint: system,
    requests: calls.map((call) => system.request(call)),
    plan: {
      ...operation.plan,
      warming: rival.warming,
      connections: rival.connections ?? operation.plan?.connections,
    },
    check: rival.constant ? undefined : ((await operation.check?.(system, calls)) ?? checkReads),
  };
}

/**
 * @param {Contest["shape"]} shape
 * @param {Operation} operation
 * @param {Part[]} parts
 * @returns {Promise<Entrant[]>}
 */
async function race(shape, operation, parts) {
  const loads = [];
  for (const part of parts) {
    loads.push(await prepare(shape, operation, part));
  }
  await flushDisk();
  const figures = await measureInTurns(loads);
  for (const [place, { check }] of loads.entries()) {
    await check?.(figures[place]);
  }
  return loads.map(({ endpoint, plan }, place) => ({
    system: endpoint.name,
    figure: figures[place],
    connections: plan.connections,
    target: parts[place].target,
  }));
}

/**
 * @param {Result} result
 * @param {Contest} contest
 */
export async function runContest(result, contest) {
  const belfry = await serveShape(contest.shape, contest.writes ? 'write' : 'read');
  const operations = await contest.operations(belfry);
  /** @type {Map<Peer, System[]>} */
  const designs = new Map();
  for (const peer of new Set(operations.flatMap(({ rivals }) => rivals.map((r) => r.peer)))) {
    await withPeer(result, peer, async () => {
      designs.set(peer, await startPeer(peer, contest, operations));
    });
  }
  for (const operation of operations) {
    const { name, calls, ceiling, rivals } = operation;
    await scoped(async () => {
      /** @type {Part[]} */
      const parts = [{ system: belfry, warming: operation.warming }];
      if (ceiling) {
        parts.push({ ...ceiling, system: await startCeiling(belfry, calls[0]), constant: true });
      }
      for (const rival of rivals) {
        parts.push(...(designs.get(rival.peer) ?? []).map((system) => ({ ...rival, system })));
      }
      compare(result, name, await race(contest.shape, operation, parts));
    });
  }
}
