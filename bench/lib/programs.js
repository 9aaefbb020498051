// @ts-check
// Running other programs: clients to their end, and servers for the length of a scope.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect } from 'node:net';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';

import { freePort, watchProcess } from '../../tests/support/process.js';
import { until } from '../../tests/support/wait.js';
import { chunks } from './lists.js';
import { defer } from './scope.js';

/**
 * Joins many small pieces into few large ones.
 * @param {Iterable<string>} pieces
 */
export function* joined(pieces) {
  for (const chunk of chunks(pieces, 2000)) {
    yield chunk.join('');
  }
}

/**
 * Gives a program's output, and throws unless it succeeds.
 * @param {string} program
 * @param {string[]} args
 * @param {{input?: Iterable<string>, env?: Record<string, string>}} options
 */
export async function run(program, args, { input = [], env } = {}) {
  const child = spawn(program, args, { env: { ...process.env, ...env } });
  const [[status], output, errors] = await Promise.all([
    once(child, 'close'),
    text(child.stdout),
    text(child.stderr),
    // A program that stops reading has failed, and its own message says why.
    pipeline(Readable.from(joined(input)), child.stdin).catch(() => {}),
  ]);
  if (status !== 0) {
    throw new Error(`${program} failed: ${(errors || output).slice(-2000)}`);
  }
  return output;
}

/** Writes out what loading left in the system's cache, so that no timed sync pays for it. */
export function flushDisk() {
  return run('sync', []);
}

/** @param {number} port */
async function listening(port) {
  const socket = connect(port, '127.0.0.1');
  const open = await once(socket, 'connect').then(Boolean, () => false);
  socket.destroy();
  return open;
}

/**
 * Starts a server on a free port of loopback, until the scope ends.
 * @param {string} program
 * @param {(port: number) => string[]} args
 */
export async function serve(program, args) {
  const port = await freePort();
  const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin` };
  const running = watchProcess(spawn(program, args(port), { env }));
  defer(() => (running.child.kill(), running.wait()));
  await until(() => {
    if (running.child.exitCode !== null) {
      throw new Error(`${program} did not start: ${running.stderr || running.stdout}`);
    }
    return listening(port);
  }, `${program} to listen`);
  return { port, pid: Number(running.child.pid) };
}
