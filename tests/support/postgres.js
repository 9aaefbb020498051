// Debian's PostgreSQL, in the foreground on loopback, with all its files in a temporary folder.
// BELFRY_TEST_POSTGRES_BIN names the program directory of another PostgreSQL build to use.

import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { chownSync, readdirSync } from 'node:fs';
import { join } from 'node:path';

import { freePort, removeFolder, runProgram, temporaryFolder, watchProcess } from './process.js';
import { until } from './wait.js';

const USUAL_SETTINGS = {
  listen_addresses: '127.0.0.1',
  unix_socket_directories: '',
  // Even a crash waits this long for a client that a test has paused in the middle of connecting.
  authentication_timeout: '10s',
};

/** Debian keeps the server's programs off the PATH, in a folder for each version. */
function program(name) {
  if (process.env.BELFRY_TEST_POSTGRES_BIN) {
    return join(process.env.BELFRY_TEST_POSTGRES_BIN, name);
  }
  const [newest] = readdirSync('/usr/lib/postgresql').sort((a, b) => b - a);
  return join('/usr/lib/postgresql', newest, 'bin', name);
}

/** PostgreSQL refuses to run as root, so root hands the folder to the package's account. */
export function ownerOf(folder) {
  if (process.getuid() !== 0) {
    return { cwd: folder };
  }
  const [uid, gid] = ['-u', '-g'].map((flag) => Number(execFileSync('id', [flag, 'postgres'])));
  chownSync(folder, uid, gid);
  return { cwd: folder, uid, gid };
}

/**
 * Starts a new, empty server. `settings` are as in postgresql.conf: `{ fsync: 'off' }`.
 * The result has `url`, `port`, `pid()`, `env` (for psql), `query(sql)`, and `stop()`. `halt()` and
 * `crash()` keep the folder, and `start()` then brings the server back on the same port.
 * Given a `primary`, the server is not empty but a standby that streams from it.
 */
export async function startPostgres(settings = {}, primary = undefined) {
  const folder = temporaryFolder();
  const owner = ownerOf(folder);
  const port = await freePort();
  const url = `postgresql://postgres@127.0.0.1:${port}/postgres`;
  const env = { PGHOST: '127.0.0.1', PGPORT: `${port}`, PGUSER: 'postgres' };
  const all = { ...USUAL_SETTINGS, port, ...settings };
  const flags = Object.entries(all).map(([name, value]) => `--${name}=${value}`);
  let running;

  async function start() {
    running = watchProcess(spawn(program('postgres'), ['-D', 'data', ...flags], owner));
    await until(() => {
      if (running.child.exitCode !== null) {
        throw new Error(`PostgreSQL did not start:\n${running.stderr}`);
      }
      return spawnSync(program('pg_isready'), ['--dbname', url]).status === 0;
    }, 'PostgreSQL to listen');
  }

  async function end(signal) {
    running.child.kill(signal);
    await running.wait();
  }

  /** The rows of the answer, each an array of strings. */
  async function query(sql) {
    const args = ['-XAtq', '--field-separator=\t', '--set=ON_ERROR_STOP=1', url];
    const lines = (await runProgram(program('psql'), args, { input: sql })).split('\n');
    return lines.slice(0, -1).map((line) => line.split('\t'));
  }

  const halt = () => end('SIGINT');
  const crash = () => end('SIGQUIT');
  const stop = () => crash().finally(() => removeFolder(folder));

  const plain = ['--auth=trust', '--username=postgres', '--encoding=UTF8', '--no-locale'];
  const copy = ['--write-recovery-conf', '--checkpoint=fast', `--dbname=${primary?.url}`];
  const [maker, how] = primary ? ['pg_basebackup', copy] : ['initdb', plain];
  await runProgram(program(maker), [...how, '--no-sync', '--pgdata=data'], owner);
  await start();
  return { url, port, pid: () => running.child.pid, env, query, start, halt, crash, stop };
}
