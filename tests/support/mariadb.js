// Debian's MariaDB, in the foreground on loopback, with all its files in a temporary folder.

import { spawn } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';

import { freePort, removeFolder, runProgram, temporaryFolder, watchProcess } from './process.js';
import { until } from './wait.js';

/**
 * Starts a new server with one empty database, `app`, and no accounts: any name may connect.
 * `flags` go to mariadbd. The result has `port`, `pid`, `env` (for the mysql client), `query(sql)`
 * and `stop()`.
 */
export async function startMariadb(flags = []) {
  const folder = temporaryFolder();
  const port = await freePort();
  const socket = join(folder, 'socket');
  mkdirSync(join(folder, 'data/app'), { recursive: true });
  const args = [
    '--no-defaults',
    `--datadir=${join(folder, 'data')}`,
    `--socket=${socket}`,
    `--port=${port}`,
    '--bind-address=127.0.0.1',
    '--skip-grant-tables',
    '--character-set-server=utf8mb4',
    ...(process.getuid() === 0 ? ['--user=root'] : []),
    ...flags,
  ];
  const path = { PATH: `${process.env.PATH}:/usr/sbin` };
  const running = watchProcess(spawn('mariadbd', args, { env: path }));
  await until(() => {
    if (running.child.exitCode !== null) {
      throw new Error(`MariaDB did not start:\n${running.stderr}`);
    }
    return running.stderr.includes('ready for connections');
  }, 'MariaDB to listen');

  /** The rows of the answer, each an array of strings. */
  async function query(sql) {
    const client = ['--no-defaults', `--socket=${socket}`, '--default-character-set=utf8mb4'];
    const output = await runProgram('mariadb', [...client, '-N', 'app'], { input: sql });
    const lines = output.split('\n').slice(0, -1);
    return lines.map((line) => line.split('\t'));
  }

  async function stop() {
    running.child.kill('SIGKILL');
    await running.wait();
    removeFolder(folder);
  }
  const env = { MYSQL_HOST: '127.0.0.1', MYSQL_TCP_PORT: `${port}` };
  return { port, pid: running.child.pid, env, query, stop };
}
