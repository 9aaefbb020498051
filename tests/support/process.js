// Child processes and temporary folders, none of which outlives the test process.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { within } from './wait.js';

const children = new Set();
const folders = new Set();

process.on('exit', () => {
  children.forEach((child) => child.kill('SIGKILL'));
  folders.forEach(removeFolder);
});
process.once('SIGINT', () => process.exit(130));
process.once('SIGTERM', () => process.exit(143));

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'belfry-test-'));
  folders.add(folder);
  return folder;
}

export function removeFolder(folder) {
  folders.delete(folder);
  rmSync(folder, { recursive: true, force: true });
}

/** A loopback port that was free a moment ago, for programs that cannot pick their own. */
export async function freePort() {
  const listener = createServer().listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const { port } = listener.address();
  await once(listener.close(), 'close');
  return port;
}

/** Collects the output of a spawned child in `stdout` and `stderr`. */
export function watchProcess(child) {
  children.add(child);
  const ended = once(child, 'close').finally(() => children.delete(child));
  const running = {
    child,
    stdout: '',
    stderr: '',

    /** Waits for the end: `{ status, signal, stdout, stderr }`. A child that hangs is killed. */
    async wait() {
      const waiting = within(ended, `${child.spawnargs.join(' ')} to end`);
      const [status, signal] = await waiting.finally(() => child.kill('SIGKILL'));
      return { status, signal, stdout: running.stdout, stderr: running.stderr };
    },

    /** Waits until standard output matches, and returns the match. */
    async printed(pattern) {
      while (!pattern.test(running.stdout)) {
        if (await Promise.race([ended, once(child.stdout, 'data').then(() => false)])) {
          throw new Error(`${child.spawnargs.join(' ')} ended early:\n${running.stderr}`);
        }
      }
      return pattern.exec(running.stdout);
    },
  };
  child.stdout.setEncoding('utf8').on('data', (text) => (running.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (running.stderr += text));
  child.stdin.on('error', () => {}); // A child need not read its input.
  return running;
}

/** The output of a program that must succeed. Takes `input` and the options of `spawn`. */
export async function runProgram(program, args, { input = '', ...options } = {}) {
  const running = watchProcess(spawn(program, args, options));
  running.child.stdin.end(input);
  const { status, signal, stdout, stderr } = await running.wait();
  if (status !== 0) {
    throw new Error(`${program} ended with ${signal ?? status}:\n${stdout}${stderr}`);
  }
  return stdout;
}
