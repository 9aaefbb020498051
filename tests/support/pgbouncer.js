// Debian's PgBouncer, in the foreground on loopback, with all its files in a temporary directory.

import { spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { ownerOf } from './postgres.js';
import { freePort, removeFolder, temporaryFolder, watchProcess } from './process.js';
import { until } from './wait.js';

/**
 * Pools connections to the PostgreSQL server of `databaseUrl`. `settings` are as in pgbouncer.ini.
 * Returns `{ url, restart(changedSettings), stop }`; `url` names the same database.
 */
export async function startPgBouncer(databaseUrl, settings) {
  const directory = temporaryFolder();
  const options = { ...ownerOf(directory), env: { PATH: `${process.env.PATH}:/usr/sbin` } };
  const url = new URL(databaseUrl);
  const databases = `[databases]\n* = host=${url.hostname} port=${url.port}\n`;
  url.port = await freePort();
  writeFileSync(join(directory, 'users.txt'), `"${url.username}" ""\n`);
  let running;

  async function start(changedSettings) {
    const lines = Object.entries({
      listen_addr: '127.0.0.1',
      listen_port: url.port,
      unix_socket_dir: '',
      auth_type: 'trust',
      auth_file: 'users.txt',
      ...settings,
      ...changedSettings,
    }).map(([name, value]) => `${name} = ${value}\n`);
    writeFileSync(join(directory, 'pgbouncer.ini'), `${databases}[pgbouncer]\n${lines.join('')}`);
    running = watchProcess(spawn('pgbouncer', ['pgbouncer.ini'], options));
    await until(() => {
      if (running.child.exitCode !== null) {
        throw new Error(`PgBouncer did not start:\n${running.stderr}`);
      }
      return running.stderr.includes('process up');
    }, 'PgBouncer to listen');
  }

  async function killProcess() {
    running.child.kill('SIGKILL');
    await running.wait();
  }

  await start();
  return {
    url: url.href,
    restart: (changedSettings) => killProcess().then(() => start(changedSettings)),
    stop: () => killProcess().finally(() => removeFolder(directory)),
  };
}
