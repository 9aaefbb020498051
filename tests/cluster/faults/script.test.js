// The script behind `make cluster`.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'node:test';

import { Client } from '../../support/client.js';
import { freePort, runProgram, watchProcess } from '../../support/process.js';
import { BELFRY_BIN, ROOT } from '../../support/server.js';
import { until, within } from '../../support/wait.js';

it('starts a cluster whose printed commands work, outlives a node, and leaves nothing', async (t) => {
  const env = { ...process.env, BELFRY_BIN, BELFRY_LISTEN: `127.0.0.1:${await freePort()}` };
  const running = watchProcess(spawn(join(ROOT, 'scripts/cluster'), { env }));
  const stop = () => (running.child.kill('SIGTERM'), running.wait());
  t.after(stop);
  const [, folder] = await within(running.printed(/Logs are in (\S+)\. /), 'the cluster');
  const commands = running.stdout
    .match(/^ {2}.*/gm)
    .join('\n')
    .replaceAll('build/belfry', BELFRY_BIN);
  assert.match(await runProgram('sh', ['-ec', commands]), /Hello/);

  process.kill(Number(/process (\d+)/.exec(running.stdout)[1]));
  const api = new Client(
    ...['URL', 'ADMIN_KEY'].map((name) => commands.match(`${name}=(\\S+)`)[1]),
  );
  await until(async () => (await api.counts('ann')).total === 2, 'the notification from SQL');
  assert.equal((await stop()).status, 0);
  assert.ok(!existsSync(folder));
});
