// @ts-check
// What a process costs, from /proc.
import { readFileSync, readdirSync } from 'node:fs';

/**
 * Threads and processes may end while they are being read.
 * @template T
 * @param {() => T} read
 */
function unlessGone(read) {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** @param {string} path */
const text = (path) => unlessGone(() => readFileSync(path, 'utf8')) ?? '';

/**
 * A process and its children, which is how PostgreSQL and nginx work.
 * @param {number} pid
 */
function family(pid) {
  const children = readdirSync('/proc').filter(
    (name) =>
      /^\d+$/.test(name) && text(`/proc/${name}/stat`).match(/\) . (\d+)/)?.[1] === `${pid}`,
  );
  return [`${pid}`, ...children];
}

/**
 * The CPU time of a server's living threads, by thread, in nanoseconds.
 * @param {number} pid
 */
function threadTimes(pid) {
  const paths = family(pid).flatMap((member) =>
    (unlessGone(() => readdirSync(`/proc/${member}/task`)) ?? []).map(
      (thread) => `/proc/${member}/task/${thread}/schedstat`,
    ),
  );
  return new Map(paths.map((path) => [path, parseInt(text(path)) || 0]));
}

/**
 * Returns a function that gives the microseconds of CPU that a server has used since now.
 * @param {number} pid
 */
export function cpuMeter(pid) {
  const before = threadTimes(pid);
  return () =>
    [...threadTimes(pid)].reduce(
      (sum, [path, ns]) => sum + Math.max(0, ns - (before.get(path) ?? 0)) / 1000,
      0,
    );
}

/**
 * Resident memory that is the process's own: pages of a mapped file belong to the system's cache.
 * @param {number} pid
 */
export function memoryBytes(pid) {
  return Number(readFileSync(`/proc/${pid}/status`, 'utf8').match(/RssAnon:\s+(\d+)/)?.[1]) * 1024;
}
