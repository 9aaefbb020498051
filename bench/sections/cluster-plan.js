// @ts-check
// The plan for 100 million users, worked out from the cluster's results. docs/cluster.md explains it.
import { bytes, count, savedResult, seconds } from '../report/results.js';

const DAY_SECONDS = 86_400;

const USERS = 100e6;
const NOTIFICATIONS_A_DAY = USERS;
const MARKS_A_DAY = USERS;
const READS_A_DAY = 10 * USERS;
const STREAMS = 0.05 * USERS;
const PEAK = 3;
const KEPT = 30 * NOTIFICATIONS_A_DAY;

/** The share of each measured rate, and of each budget, that the plan uses. */
const HEADROOM = 0.5;
const INDEX_BYTES = 16e9;
const JOIN_SECONDS = 600;
const STREAMS_A_NODE = 90_000;

/**
 * The cells of a saved row, as numbers.
 * @param {string} name of a case
 * @param {string} label
 */
function measured(name, label) {
  const row = savedResult(name)?.rows.find(({ labels }) => Object.values(labels).includes(label));
  if (!row) {
    throw new Error(`run ${name} first`);
  }
  return Object.fromEntries(
    Object.entries(row.cells).map(([key, cell]) => [
      key,
      typeof cell === 'string' ? 0 : cell.value,
    ]),
  );
}

/** @param {import("../report/results.js").Result} result */
export async function plan(result) {
  const writes = measured('cluster/publish', 'publish, 3 nodes')['A second'];
  const reads = measured('cluster/reads', 'page 1, node of a cluster')['A second'];
  const node = measured('cluster/reads', 'office');
  const atPeak = (/** @type {number} */ aDay) => (PEAK * aDay) / DAY_SECONDS;

  /** @type {(unit: string, what: string, demand: number, capacity: number) => number} */
  function need(unit, what, demand, capacity) {
    const needed = Math.ceil(demand / (HEADROOM * capacity));
    const cells = { Demand: count(demand), 'One manages': count(capacity), Needed: count(needed) };
    result.row('100 million users: the limits', { Of: unit, For: what }, cells);
    return needed;
  }

  const fitting = (/** @type {number} */ share) => share * node.Notifications;
  const clusters = Math.max(
    need('clusters', 'writes a second', atPeak(NOTIFICATIONS_A_DAY + MARKS_A_DAY), writes),
    need('clusters', 'notifications, by memory', KEPT, fitting(INDEX_BYTES / node.Memory)),
    need(
      'clusters',
      'notifications, by time to join',
      KEPT,
      fitting((JOIN_SECONDS * 1e6) / node.Joining),
    ),
  );
  const serving = Math.max(
    need('nodes', 'reads a second', atPeak(READS_A_DAY), reads),
    need('nodes', 'open streams', STREAMS, STREAMS_A_NODE),
  );

  const nodes = Math.max(2, Math.ceil(serving / clusters)) + 1;
  const times = KEPT / clusters / node.Notifications;
  result.row(
    '100 million users: the plan',
    {},
    {
      Clusters: count(clusters),
      'Nodes in each': count(nodes),
      'Users in each': count(USERS / clusters),
      "A node's file": bytes(times * node.File),
      'Its index': bytes(times * node.Memory),
      'Its time to join': seconds((times * node.Joining) / 1e6),
      Snapshot: bytes(times * node.Snapshot),
    },
  );
}
