// Which options come from the environment, and flags that would have no effect.

import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';

import { temporaryFolder } from '../support/process.js';
import { runBelfry, sharedServer } from '../support/server.js';
import { assertFailed, succeed, temporaryFile } from './support.js';

const shared = sharedServer();

describe('the environment', () => {
  test('supplies only server and connection settings, as each help text shows', async () => {
    const connection = ['TENANT', 'URL', 'ADMIN_KEY_FILE', 'CA_FILE'];
    const expected = {
      demo: ['LISTEN'],
      check: ['DATA'],
      'to-cluster': ['DATA', 'POSTGRES'],
      'from-cluster': ['DATA', 'POSTGRES'],
    };
    const usage = (await runBelfry(['--help'])).stdout;
    for (const [, command] of usage.matchAll(/^ {2}(?!serve)([a-z-]+) {2,}[A-Z]/gm)) {
      const { stdout } = await runBelfry([command, '--help']);
      const variables = [...stdout.matchAll(/\[BELFRY_(\w+)\]/g)].map(([, name]) => name);
      assert.deepEqual(variables, expected[command] ?? connection, command);
    }
  });

  test('does not supply the arguments of a request', async () => {
    const api = shared.tenant();
    const env = {
      BELFRY_TENANT: api.tenant,
      BELFRY_USER: 'deploy',
      BELFRY_TAG: 'v1.2',
      BELFRY_KEY: 'an-unrelated-secret',
      BELFRY_DRY_RUN: 'true',
      BELFRY_JSON: 'true',
      BELFRY_ALL: 'true',
    };
    const id = Number(await succeed(shared.server, ['publish', 'Hello', '--everyone'], { env }));
    const { to, tags, key } = await api.get(`/v1/notifications/${id}`);
    assert.deepEqual([to, tags, key], [{ everyone: true }, [], undefined]);
    assert.match(await succeed(shared.server, ['inbox', 'ann'], { env }), /Hello\nPage 1/);
    assertFailed(await shared.server.run(['mark', 'ann', 'read'], { env }), 2, /exactly one/);
  });

  test('gives a client BELFRY_ADMIN_KEY_FILE in preference to BELFRY_ADMIN_KEY', async () => {
    const file = temporaryFile('admin-key', shared.server.adminKey);
    const env = { BELFRY_ADMIN_KEY: 'the-key-of-another-server', BELFRY_ADMIN_KEY_FILE: file };
    await succeed(shared.server, ['stats'], { env });
  });
});

describe('a flag that would have no effect', () => {
  test('is rejected by backup, if it names a tenant', async () => {
    const destination = join(temporaryFolder(), 'backup');
    const args = ['backup', destination];
    assertFailed(await shared.server.run([...args, '--tenant', 'acme']), 2, /so --tenant/);
    const env = { BELFRY_TENANT: 'acme' };
    assertFailed(await shared.server.run(args, { env }), 2, /so BELFRY_TENANT/);
    assert.ok(!existsSync(destination));
  });

  test('is a usage error', async () => {
    const cases = [
      [['inbox', 'ann', '--counts', '--tag', 'a'], /--tag cannot be combined with --counts/],
      [
        ['inbox', 'ann', '--explain', '1', '--unread'],
        /--unread cannot be combined with --explain/,
      ],
      [['inbox', 'ann', '--explain', '1', '--counts'], /--counts or --explain/],
      [['stats', '--ca-file', 'ca.pem'], /--ca-file requires an https/],
      [
        ['serve', '--data', temporaryFolder(), '--listen', '127.0.0.1:0', '--snapshot-every', '1M'],
        /--snapshot-every requires --postgres/,
      ],
    ];
    for (const [args, pattern] of cases) {
      assertFailed(await shared.server.run(args), 2, pattern);
    }
  });
});
