// `belfry serve` as a process: its folder, credentials, signals, TLS and log.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, it } from 'node:test';

import { Client } from '../support/client.js';
import { freePort, temporaryFolder } from '../support/process.js';
import { runBelfry, serverFor, spawnBelfry, startProcess } from '../support/server.js';
import { signToken } from '../support/token.js';
import { within } from '../support/wait.js';
import { note, notes, refused, sees, untilWatching } from './helpers.js';
import { openStream } from './streams.js';

const processFor = (t, options) => serverFor(t, options, startProcess);

/** Asserts that `serve` exits non-zero without listening, and returns what it said. */
async function failedStart({ directory = temporaryFolder(), port = 0, flags = [], env }) {
  const place = ['--data', directory, '--listen', `127.0.0.1:${port}`];
  const { status, stdout, stderr } = await runBelfry(['serve', ...place, ...flags], { env });
  assert.ok(status > 0, `serve ended with ${status}: ${stderr}`);
  assert.equal(stdout, '');
  return stderr;
}

function writeTemporaryFile(content) {
  const file = join(temporaryFolder(), 'file');
  writeFileSync(file, content);
  return file;
}

/** Listens on a loopback port until the test ends. Node sets SO_REUSEADDR. */
async function listenOnPort(t, port = 0) {
  const listener = createServer().listen(port, '127.0.0.1');
  t.after(() => listener.close());
  await once(listener, 'listening');
  return listener;
}

describe('starting', () => {
  it('creates the folder, and keeps its files from other accounts', async (t) => {
    const server = await processFor(t, { directory: join(temporaryFolder(), 'new/folder') });
    await server.admin.publish(note());
    const files = readdirSync(server.directory);
    assert.ok(files.includes('data.mdb'));
    for (const name of files) {
      assert.equal(statSync(join(server.directory, name)).mode & 0o077, 0, name);
    }
  });

  it('makes random credentials once, and keeps them in the folder with mode 0600', async (t) => {
    const env = { BELFRY_ADMIN_KEY: undefined, BELFRY_TOKEN_SECRET: undefined };
    const [server, other] = [await processFor(t, { env }), await processFor(t, { env })];
    const secrets = [server, other].flatMap((one) => [one.adminKey, one.tokenSecret]);
    assert.equal(new Set(secrets.filter((secret) => secret.length >= 32)).size, 4);
    for (const name of ['admin-key', 'token-secret']) {
      assert.equal(statSync(join(server.directory, name)).mode & 0o777, 0o600);
    }

    const [admin, ann] = [server.admin, server.client(await server.token('ann'))];
    await server.restart();
    await sees(ann, 'ann', [await admin.publish(note())]);
    assert.ok(!secrets.some((secret) => server.log.includes(secret)));
  });

  for (const name of ['ADMIN_KEY', 'TOKEN_SECRET', 'ADMIN_KEY_OLD', 'TOKEN_SECRET_OLD']) {
    it(`is refused when BELFRY_${name} is under 16 bytes`, async () => {
      const message = await failedStart({ env: { [`BELFRY_${name}`]: 'fifteen-bytes-x' } });
      assert.match(message, new RegExp(`BELFRY_${name}\\b.*16`));
      assert.doesNotMatch(message, /fifteen/);
    });
  }

  it('is refused when a credential is set but empty', async () => {
    assert.match(await failedStart({ env: { BELFRY_ADMIN_KEY: '' } }), /BELFRY_ADMIN_KEY/);
  });

  it('is refused on a folder or port that another server has, which goes on', async (t) => {
    const server = await processFor(t);
    assert.match(await failedStart({ directory: server.directory }), /another|in use/i);
    assert.match(await failedStart({ port: server.port }), new RegExp(server.port));
    await sees(server.admin, 'ann', [await server.admin.publish(note())]);
  });

  it('takes a flag from its BELFRY_* variable', async (t) => {
    const { admin } = await processFor(t, { env: { BELFRY_MAX_COUNT: '2' } });
    await sees(admin, 'ann', (await admin.publishAll(notes(3))).slice(1));
  });
});

describe('a failed start', () => {
  it('applies no retention', async (t) => {
    const server = await processFor(t);
    const ids = await server.admin.publishAll(notes(5));
    await server.halt();
    const { directory } = server;
    const invalidFile = writeTemporaryFile('invalid');
    writeFileSync(join(directory, 'token-secret'), 'short');
    const cases = [
      [{ port: (await listenOnPort(t)).address().port }, /Address already in use/],
      [{ port: 70_000 }, /HOST:PORT/],
      [{ flags: ['--tls-cert', invalidFile, '--tls-key', invalidFile] }, /TLS/],
      [{ flags: ['--base-path', 'belfry'] }, /--base-path/],
      [{ flags: ['--jwt-audience', ''] }, /--jwt-audience/],
      [{ env: { BELFRY_TOKEN_SECRET: undefined } }, /token-secret must be at least/],
    ];
    const expectedBytes = readFileSync(join(directory, 'data.mdb'));
    for (const [options, pattern] of cases) {
      const flags = ['--max-count', '1', ...(options.flags ?? [])];
      assert.match(await failedStart({ ...options, directory, flags }), pattern);
      assert.ok(readFileSync(join(directory, 'data.mdb')).equals(expectedBytes), pattern.source);
    }
    await server.start();
    await sees(server.admin, 'ann', ids);
  });

  it('does not create the data directory', async (t) => {
    const directory = join(temporaryFolder(), 'new');
    await failedStart({ directory, port: (await listenOnPort(t)).address().port });
    assert.ok(!existsSync(directory));
  });
});

describe('while the store is opening', () => {
  /** A database that never responds keeps the server in that state. */
  async function assertPortReserved(t, port) {
    const database = await listenOnPort(t);
    const env = { BELFRY_POSTGRES: `postgresql://127.0.0.1:${database.address().port}/belfry` };
    const flags = ['--data', temporaryFolder(), '--listen', `127.0.0.1:${port}`];
    const running = spawnBelfry(['serve', ...flags], { env });
    t.after(() => running.child.kill('SIGKILL'));
    const [socket] = await within(once(database, 'connection'), 'a database connection');
    t.after(() => socket.destroy());

    const request = new Client(`http://127.0.0.1:${port}`).request('GET', '/healthz');
    await assert.rejects(request, { code: 'ECONNREFUSED' });
    await assert.rejects(listenOnPort(t, port), { code: 'EADDRINUSE' });
  }

  it('connections are refused, and no other process can bind the port', async (t) => {
    await assertPortReserved(t, await freePort());
  });

  it('the same holds for a port with sockets in TIME_WAIT', async (t) => {
    const server = await processFor(t);
    await server.admin.get('/healthz');
    await server.halt();
    await assertPortReserved(t, server.port);
  });
});

describe('a secret', () => {
  const NAMES = ['ADMIN_KEY', 'TOKEN_SECRET', 'ADMIN_KEY_OLD', 'TOKEN_SECRET_OLD'].map(
    (name) => `BELFRY_${name}`,
  );
  const makeSecret = (name) => `secret-in-a-file-for-${name}`;
  const makeFileVariables = (name, content) => ({
    [name]: undefined,
    [`${name}_FILE`]: writeTemporaryFile(content),
  });

  it('is read from the file that its _FILE variable names', async (t) => {
    const variables = NAMES.map((name) => makeFileVariables(name, `${makeSecret(name)}\n`));
    const server = await processFor(t, { env: Object.assign({}, ...variables) });
    for (const name of NAMES) {
      const secret = makeSecret(name);
      const credential = name.includes('ADMIN') ? secret : await signToken('ann', { secret });
      await server.client(credential).counts('ann');
    }
    assert.ok(!existsSync(join(server.directory, 'admin-key')));
  });

  for (const name of [...NAMES, 'BELFRY_POSTGRES']) {
    it(`${name}_FILE must name a readable text file, and excludes ${name}`, async () => {
      const secret = makeSecret(name);
      const cases = [
        [{ ...makeFileVariables(name, secret), [name]: secret }, `${name} and ${name}_FILE`],
        [
          { [name]: undefined, [`${name}_FILE`]: join(temporaryFolder(), 'absent') },
          `${name}_FILE`,
        ],
        [makeFileVariables(name, `${secret}\0x`), `${name}_FILE.*NUL`],
        [makeFileVariables(name, name.endsWith('_OLD') ? 'short' : '\n'), `${name}_FILE`],
      ];
      for (const [env, pattern] of cases) {
        const message = await failedStart({ env });
        assert.match(message, new RegExp(pattern));
        assert.ok(!message.includes(secret));
      }
    });
  }

  it('BELFRY_POSTGRES_FILE supplies the database URL', async () => {
    const port = await freePort();
    const env = makeFileVariables('BELFRY_POSTGRES', `postgresql://127.0.0.1:${port}/belfry\n`);
    const args = ['from-cluster', '--data', join(temporaryFolder(), 'new')];
    assert.match((await runBelfry(args, { env })).stderr, new RegExp(`port ${port}`));
  });

  it('is generated if its _FILE variable names the default file', async (t) => {
    const directory = join(temporaryFolder(), 'new');
    const env = {
      BELFRY_ADMIN_KEY: undefined,
      BELFRY_ADMIN_KEY_FILE: join(directory, 'admin-key'),
    };
    const server = await processFor(t, { directory, env });
    const { admin } = server;
    await server.restart();
    await admin.counts('ann');
  });

  it('counts as unset if it is an empty _OLD one', async (t) => {
    const env = { BELFRY_ADMIN_KEY_OLD: '', ...makeFileVariables('BELFRY_TOKEN_SECRET_OLD', '') };
    const server = await processFor(t, { env });
    const headers = { authorization: 'Bearer ' };
    await refused(server.client().request('GET', '/v1/stats', { headers }), 401);
  });
});

describe('SIGTERM', () => {
  it('ends streams and held polls in good order, and exits with 0', async (t) => {
    const server = await processFor(t);
    const query = { cursor: await server.admin.cursor('ann'), wait: 55 };
    const poll = server.admin.changes('ann', query);
    const stream = await openStream(t, server.admin, 'ann');
    await untilWatching(server, 2);

    const [{ changes }] = await Promise.all([poll, stream.ended(), server.halt()]);
    assert.deepEqual(changes, []);
  });
});

for (const ending of ['halt', 'kill']) {
  it(`every answered write survives a ${ending} under load`, async (t) => {
    const server = await processFor(t);
    const answered = [];
    let ended;
    async function publishUntilRefused() {
      for (;;) {
        const request = server.admin.request('POST', '/v1/notifications', { body: note() });
        const answer = await request.catch((error) => assert.ok(ended, error));
        if (answer?.status !== 201) {
          return;
        }
        if (answered.push(answer.body.id) === 200) {
          ended = server[ending]();
        }
      }
    }
    await Promise.all(Array.from({ length: 16 }, publishUntilRefused));
    assert.ok(ended);
    await ended;

    await server.start();
    const stored = new Set(await server.admin.ids('ann'));
    assert.deepEqual(
      answered.filter((id) => !stored.has(id)),
      [],
    );
  });
}

describe('TLS', () => {
  function certificate() {
    const folder = temporaryFolder();
    const [cert, key] = [join(folder, 'cert.pem'), join(folder, 'key.pem')];
    const request = 'req -x509 -nodes -days 1 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1';
    const subject = ['-subj', '/CN=belfry', '-addext', 'subjectAltName=IP:127.0.0.1'];
    const args = [...request.split(' '), ...subject, '-out', cert, '-keyout', key];
    execFileSync('openssl', args, { stdio: 'pipe' });
    return { cert, key };
  }

  it('serves requests and streams, and nothing in the clear', async (t) => {
    const { cert, key } = certificate();
    const server = await processFor(t, { flags: ['--tls-cert', cert, '--tls-key', key] });
    assert.match(server.url, /^https:/);
    const admin = server.client(server.adminKey, { ca: readFileSync(cert) });
    const stream = await openStream(t, admin, 'ann');
    await stream.next();
    const body = 'x'.repeat(200_000);
    await admin.publish(note({ body }));
    assert.equal((await stream.news()).data.changes[0].item.body, body);

    const plain = new Client(server.url.replace('https', 'http'));
    await assert.rejects(plain.request('GET', '/healthz'), { code: /ECONNRESET|HPE_/ });
  });

  it('is trusted by commands through --ca-file, and no reason to try again without', async (t) => {
    const { cert, key } = certificate();
    const server = await processFor(t, { flags: ['--tls-cert', cert, '--tls-key', key] });
    const statusWith = async (...flags) => (await server.run(['stats', ...flags])).status;
    assert.equal(await statusWith('--ca-file', cert), 0);
    assert.equal(await statusWith('--ca-file', `${cert}.missing`), 1);
    assert.equal(await statusWith(), 1);
  });

  it('never falls back to plain HTTP', async () => {
    const { cert, key } = certificate();
    const cases = [
      [['--tls-cert', cert], /key/],
      [['--tls-key', key], /cert/],
      [['--tls-cert', `${cert}.missing`, '--tls-key', key], /cert\.pem\.missing/],
      [['--tls-cert', cert, '--tls-key', certificate().key], /key|cert/],
    ];
    for (const [flags, pattern] of cases) {
      assert.match(await failedStart({ flags }), pattern);
    }
  });
});

describe('the log', () => {
  it('is JSON lines that no user can forge, and holds no secret', async (t) => {
    const server = await processFor(t, { flags: ['--log-requests'] });
    const { token } = await server.admin.post('/v1/users/ann/tokens', {});
    const wrongKey = 'a-key-with-a-typo-in-it';
    const anyone = server.client();
    await server.client(token).counts('ann');
    await (await openStream(t, anyone, 'ann', { query: { token } })).next();
    await refused(server.client(wrongKey).request('GET', '/v1/stats'), 401);
    for (const query of [{ token: server.adminKey }, { token, typo: 1 }]) {
      await anyone.request('GET', '/v1/users/bob/events', { query });
      await anyone.request('GET', '/nowhere', { query });
    }
    await anyone.request('GET', '/v1/users/"}%0A{"forged":"\\/counts');
    await server.halt();

    const [ready, ...lines] = server.log.trimEnd().split('\n');
    assert.equal(ready, `Belfry is listening on ${server.url}`);
    assert.ok(lines.map((line) => JSON.parse(line)).every((entry) => !entry.forged));
    assert.equal(lines.filter((line) => line.includes('/counts')).length, 2);
    for (const secret of [server.adminKey, server.tokenSecret, token.split('.')[2], wrongKey]) {
      assert.ok(!server.log.includes(secret), server.log);
    }
  });
});
