// Installs Belfry as a user would, in temporary folders. `make test-package` builds the .deb first.

import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, test } from 'node:test';
import { pathToFileURL } from 'node:url';

import { runProgram, temporaryFolder, watchProcess } from '../support/process.js';
import { ROOT } from '../support/server.js';

const PATH = `${process.env.PATH}:/usr/sbin:/sbin`;

/** Serves, imports the sample and reads a page, with nothing but what is installed in `prefix`. */
async function runMainJob(prefix) {
  const cwd = temporaryFolder();
  const program = join(prefix, 'bin/belfry');
  const serve = ['serve', '--data', 'store', '--listen', '127.0.0.1:0'];
  const server = watchProcess(spawn(program, serve, { cwd, env: {} }));
  const [, url] = await server.printed(/listening on (\S+)\n/);
  const env = { BELFRY_URL: url, BELFRY_ADMIN_KEY_FILE: 'store/admin-key' };
  const belfry = (...args) => runProgram(program, args, { cwd, env });
  try {
    const sample = join(prefix, 'share/doc/belfry/data/debian-uploads.jsonl.gz');
    assert.equal(
      await belfry('import', 'notifications', sample),
      'Imported 10772 notifications.\n',
    );
    const labels = ['team:security', 'package:curl', 'package:glibc', 'package:systemd'];
    await belfry('user', 'add-label', 'ann', ...labels);
    const page = await belfry('inbox', 'ann', '--page', '22');
    assert.match(page, /cscope 15\.5\+cvs20050816-1\.1 .*\nPage 22 of 22, 1059 in all/);
  } finally {
    server.child.kill('SIGTERM');
  }
  assert.equal((await server.wait()).status, 0);
}

describe('the Debian package', () => {
  const root = temporaryFolder();
  const prefix = join(root, 'usr');
  const name = readdirSync(join(ROOT, 'build/package')).find((file) => file.endsWith('.deb'));
  const deb = join(ROOT, 'build/package', name);
  const env = { PATH: `${prefix}/bin:${PATH}`, LANG: 'C.UTF-8' };

  // The libraries that it depends on are installed on this system, not under `root`.
  before(() => {
    mkdirSync(join(root, 'var/lib/dpkg/updates'), { recursive: true });
    writeFileSync(join(root, 'var/lib/dpkg/status'), '');
    const force = ['--force-depends', '--force-not-root', '--force-script-chrootless'];
    return runProgram('dpkg', [`--root=${root}`, `--log=${root}/log`, ...force, '-i', deb], {
      env,
    });
  });

  test('runs the main job', () => runMainJob(prefix));

  test('names the libraries that it needs', async () => {
    assert.match(await runProgram('dpkg-deb', ['--field', deb, 'Depends']), /libcsv.*liblmdb/);
  });

  test('has a unit that systemd accepts and rates as hardened', async () => {
    const unit = join(prefix, 'lib/systemd/system/belfry.service');
    const copy = join(temporaryFolder(), 'belfry.service');
    const text = readFileSync(unit, 'utf8');
    writeFileSync(copy, text.replace('ExecStart=/usr/', `ExecStart=${prefix}/`));
    const verify = ['verify', '--man=no', '--recursive-errors=no', copy];
    const { status, stderr } = await watchProcess(spawn('systemd-analyze', verify)).wait();
    assert.equal(status, 0, stderr);
    assert.doesNotMatch(stderr, /belfry\.service/); // an unknown key is only a warning
    await runProgram('systemd-analyze', ['security', '--offline=true', '--threshold=20', unit]);
  });

  /** Returns the values that the installed unit gives to `key` in `section`. */
  function readUnitValues(section, key) {
    const text = readFileSync(join(prefix, 'lib/systemd/system/belfry.service'), 'utf8');
    const body = text.split(/^(?=\[)/m).find((part) => part.startsWith(`[${section}]`));
    return [...body.matchAll(new RegExp(`^${key}=(.*)$`, 'gm'))].map(([, value]) => value);
  }

  /** Returns the exit code of a `belfry serve` that fails to start. */
  async function getServeExitCode(...flags) {
    const args = ['serve', '--data', temporaryFolder(), '--listen', '127.0.0.1:0', ...flags];
    const secrets = { BELFRY_ADMIN_KEY: 'a'.repeat(32), BELFRY_TOKEN_SECRET: 's'.repeat(32) };
    const server = watchProcess(spawn(join(prefix, 'bin/belfry'), args, { env: secrets }));
    return (await server.wait()).status;
  }

  test('has a unit that retries while PostgreSQL is down, but not a bad configuration', async () => {
    assert.deepEqual(readUnitValues('Service', 'Restart'), ['on-failure']);
    assert.deepEqual(readUnitValues('Service', 'RestartSec'), ['2s']);
    assert.deepEqual(readUnitValues('Unit', 'StartLimitIntervalSec'), ['0']);
    const [finalCodes] = readUnitValues('Service', 'RestartPreventExitStatus');
    const isRestarted = async (...flags) => {
      const code = await getServeExitCode(...flags);
      return code !== 0 && !finalCodes.split(' ').includes(`${code}`);
    };
    const missing = join(temporaryFolder(), 'missing');
    assert.equal(await isRestarted('--postgres', `host=${missing}`), true);
    assert.equal(await isRestarted('--tls-cert', missing, '--tls-key', missing), false);
    assert.equal(await isRestarted('--max-age', 'forever'), false);
  });

  // With a path after the name, a missing file would fail the unit.
  test('has a unit that loads optional TLS credentials', () => {
    assert.deepEqual(readUnitValues('Service', 'LoadCredential'), [
      'belfry.tls-cert',
      'belfry.tls-key',
    ]);
  });

  test('has a manual page with every command and its flags', async () => {
    const file = join(prefix, 'share/man/man1/belfry.1.gz');
    const shown = watchProcess(spawn('man', ['--warnings', '--local-file', file], { env }));
    const { stdout, stderr } = await shown.wait();
    assert.equal(stderr, '');
    assert.match(stdout, /belfry serve[^]*--max-age=DURATION[^]*belfry import[^]*--timezone=ZONE/);
  });

  test('completes commands, flags and words in bash', async () => {
    const script = `source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
      _belfry "$1" "\${COMP_WORDS[-1]}" "\${COMP_WORDS[-2]}"; echo "\${COMPREPLY[*]}"`;
    const file = join(prefix, 'share/bash-completion/completions/belfry');
    const complete = (...words) =>
      runProgram('bash', ['--norc', '-c', script, file, 'belfry', ...words], { env });
    assert.equal(await complete('i'), 'inbox import\n');
    assert.equal(await complete('import', '--ti'), '--timezone\n');
    assert.equal(await complete('mark', 'ann', 'unr'), 'unread\n');
  });

  test('offers commands and flags in zsh', async () => {
    const script = `_describe() { print -l -- \${(P)2} }; fpath=($1); shift; autoload _belfry
      words=("$@"); CURRENT=$#; PREFIX=$words[-1]; _belfry`;
    const folder = join(prefix, 'share/zsh/vendor-completions');
    const offers = (...words) =>
      runProgram('zsh', ['-fc', script, 'zsh', folder, 'belfry', ...words], { env });
    assert.match(await offers(''), /^inbox:Print a page/m);
    assert.match(await offers('inbox', '--'), /^--unread:Short for/m);
  });
});

describe('a build from a clone', () => {
  const cwd = temporaryFolder();
  const prefix = join(cwd, 'installed');

  before(() => {
    const options = { cwd, env: { PATH }, stdio: 'pipe' };
    execFileSync('git', ['clone', '--quiet', pathToFileURL(ROOT).href, 'belfry'], options);
    execFileSync('make', ['-C', 'belfry', 'install', `PREFIX=${prefix}`], options);
  });

  test('runs the main job', () => runMainJob(prefix));

  test('has a library that exports just the functions of belfry.h', async () => {
    const symbols = await runProgram('nm', [
      '-D',
      '--defined-only',
      join(prefix, 'lib/libbelfry.so'),
    ]);
    const header = readFileSync(join(prefix, 'include/belfry.h'), 'utf8');
    assert.deepEqual(symbols.match(/\S+$/gm).sort(), header.match(/\bbelfry_\w+(?=\()/g).sort());
  });

  test('compiles and runs the embedding example as its page says', async () => {
    const page = readFileSync(join(ROOT, 'docs/embedding.md'), 'utf8');
    const [, script] = /```shell\n([^]*?)```/.exec(page);
    const lib = join(prefix, 'lib');
    const env = { PATH, PKG_CONFIG_PATH: join(lib, 'pkgconfig'), LD_LIBRARY_PATH: lib };
    const folder = join(prefix, 'share/doc/belfry');
    const { items } = JSON.parse(await runProgram('sh', ['-ec', script], { cwd: folder, env }));
    assert.deepEqual(
      items.map((item) => item.title),
      ['Hello'],
    );
    assert.ok(existsSync(join(folder, 'inbox/data.mdb')));
  });
});
