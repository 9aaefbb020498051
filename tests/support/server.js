// Starts the real program for tests: on loopback, on a free port, in a temporary folder.
//
//   const server = await startServer({ flags: ['--change-log', '100'] });
//   await server.admin.publish({ to: { everyone: true }, title: 'Hello' });
//   await server.stop();

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { after, before } from 'node:test';
import { fileURLToPath, pathToFileURL } from 'node:url';

import { Client } from './client.js';
import { removeFolder, temporaryFolder, watchProcess } from './process.js';
import { signToken } from './token.js';
import { within } from './wait.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const BELFRY_BIN = resolve(process.env.BELFRY_BIN ?? join(ROOT, 'build/belfry'));
export const ADMIN_KEY = 'admin-key-for-tests-only';
export const TOKEN_SECRET = 'token-secret-for-tests-only';

const SANITIZER_REPORT = /\w+Sanitizer|runtime error:|GLib-(CRITICAL|WARNING)/;

/** This process's variables less Belfry's own, plus `overrides`. An `undefined` unsets one. */
function environment(overrides) {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('BELFRY_'));
  return {
    ...Object.fromEntries(inherited),
    G_SLICE: 'always-malloc',
    BELFRY_ADMIN_KEY: ADMIN_KEY,
    BELFRY_TOKEN_SECRET: TOKEN_SECRET,
    ...overrides,
  };
}

/** Sanitizers reserve terabytes of address space, so they must enforce a cap themselves. */
function spawnCapped(args, env, memoryMiB) {
  if (/__[at]san_init/.test(readFileSync(BELFRY_BIN, 'latin1'))) {
    const cap = `hard_rss_limit_mb=${memoryMiB}`;
    const options = { ASAN_OPTIONS: `${cap}:quarantine_size_mb=16`, TSAN_OPTIONS: cap };
    return spawn(BELFRY_BIN, args, { env: { ...env, ...options } });
  }
  return spawn('prlimit', [`--data=${memoryMiB * 2 ** 20}`, BELFRY_BIN, ...args], { env });
}

/** Starts `belfry ARGS` and returns what `watchProcess` does. */
export function spawnBelfry(args, { env = {}, memoryMiB } = {}) {
  const child = memoryMiB
    ? spawnCapped(args, environment(env), memoryMiB)
    : spawn(BELFRY_BIN, args, { env: environment(env) });
  return watchProcess(child);
}

/** Runs `belfry ARGS` to its end: `{ status, signal, stdout, stderr }`. */
export async function runBelfry(args, { input = '', ...options } = {}) {
  const running = spawnBelfry(args, options);
  running.child.stdin.end(input);
  const result = await running.wait();
  assert.doesNotMatch(result.stderr, SANITIZER_REPORT);
  return result;
}

/**
 * What a test may ask of any deployment, be it one process or a cluster. A subclass supplies `url`,
 * `adminKey`, `tokenSecret`, `log`, `nodes`, `start(options)`, `halt()`, `kill()` and `stop()`.
 */
export class Deployment {
  /** A client with any credential, or none. */
  client(credential, options) {
    return new Client(this.url, credential, options);
  }

  get admin() {
    return this.client(this.adminKey);
  }

  /** A user token, made without Belfry. Takes `tenant`, `ttlSeconds` and `secret`. */
  token(user, options) {
    return signToken(user, { secret: this.tokenSecret, ...options });
  }

  /** Runs a client command against this deployment. */
  run(args, { env, ...options } = {}) {
    const target = { BELFRY_URL: this.url, BELFRY_ADMIN_KEY: this.adminKey };
    return runBelfry(args, { env: { ...target, ...env }, ...options });
  }

  /** Stops cleanly and starts again at the same address, with any changed options. */
  async restart(options) {
    await this.halt();
    await this.start(options);
  }
}

/** One `belfry serve`. */
export class ServerProcess extends Deployment {
  #options;
  #running;
  #scratch;
  #earlierLog = '';
  port = 0;

  constructor({ directory, ...options }) {
    super();
    this.#options = options;
    this.#scratch = temporaryFolder();
    this.directory = directory ?? join(this.#scratch, 'data');
  }

  get nodes() {
    return [this];
  }

  get pid() {
    return this.#running.child.pid;
  }

  /** All that the server has printed, over all its starts. */
  get log() {
    return this.#earlierLog + (this.#running?.stdout ?? '') + (this.#running?.stderr ?? '');
  }

  /** Resolves once the server is listening. `options` replace those of the same name. */
  async start(options) {
    this.#options = { ...this.#options, ...options };
    const { flags = [], env, memoryMiB } = this.#options;
    const place = ['--data', this.directory, '--listen', `127.0.0.1:${this.port}`];
    this.#running = spawnBelfry(['serve', ...place, ...flags], { env, memoryMiB });
    const ready = this.#running.printed(/listening on (\S+)\n/);
    [, this.url] = await within(ready, 'the server to listen');
    this.port = Number(new URL(this.url).port);

    const given = environment(env);
    const readSecret = (variable, name) =>
      given[variable] ||
      readFileSync(given[`${variable}_FILE`] || join(this.directory, name), 'utf8').trim();
    this.adminKey = readSecret('BELFRY_ADMIN_KEY', 'admin-key');
    this.tokenSecret = readSecret('BELFRY_TOKEN_SECRET', 'token-secret');
  }

  async #end(signal) {
    this.#running.child.kill(signal);
    const result = await this.#running.wait();
    this.#earlierLog = this.log;
    this.#running = undefined;
    Client.closeConnections(this.url);
    assert.ok(!SANITIZER_REPORT.test(result.stderr), result.stderr.slice(-20_000));
    return result;
  }

  /** Sends SIGTERM and keeps the folder. Fails on a non-zero status or a sanitizer's report. */
  async halt() {
    const { status, signal, stderr } = await this.#end('SIGTERM');
    assert.equal(status, 0, `the server ended with ${signal ?? status}:\n${stderr.slice(-20_000)}`);
  }

  /** Sends SIGKILL and keeps the folder. */
  async kill() {
    await this.#end('SIGKILL');
  }

  /** Halts the server if it is running, then removes the folder unless the caller supplied it. */
  async stop() {
    try {
      if (this.#running) {
        await this.halt();
      }
    } finally {
      removeFolder(this.#scratch);
    }
  }
}

/**
 * Starts exactly one process, for tests of its folder, signals or sockets. Options, all optional:
 * `flags` for `serve`, `env`, `directory`, and `memoryMiB`, past which the process is ended.
 */
export async function startProcess(options = {}) {
  const server = new ServerProcess(options);
  await server.start();
  return server;
}

/**
 * Starts a `Deployment`: one process, unless BELFRY_TEST_DEPLOYMENT names a module whose
 * `deploy(options)` starts something else. proxied.js is such a module.
 */
export async function startServer(options = {}) {
  const module = process.env.BELFRY_TEST_DEPLOYMENT;
  if (!module) {
    return startProcess(options);
  }
  const { deploy } = await import(pathToFileURL(resolve(module)).href);
  return deploy(options);
}

/** Starts a server that stops when the test `t` ends. */
export async function serverFor(t, options, start = startServer) {
  const server = await start(options);
  t.after(() => server.stop());
  return server;
}

/** One server for the tests of the enclosing `describe`, which find it in the result's `server`. */
export function sharedServer(options, start = startServer) {
  let tenants = 0;
  const shared = {
    /** An admin client in a tenant that no other test uses. */
    tenant: () => shared.server.admin.inTenant(`tenant-${++tenants}`),
  };
  before(async () => {
    shared.server = await start(options);
  });
  after(() => shared.server?.stop());
  return shared;
}
