// Debian's nginx, in the foreground on loopback, with all its files in a temporary folder.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { Client } from './client.js';
import { freePort, removeFolder, temporaryFolder, watchProcess } from './process.js';
import { until } from './wait.js';

/** Returns a whole nginx.conf. Its log defaults are those of nginx's packages. */
function buildConfiguration(httpDirectives) {
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];
  return `
    daemon off;
    master_process off;
    pid nginx.pid;
    error_log error.log notice;
    events { worker_connections 1024; }
    http {
      access_log access.log;
      ${temporary.map((kind) => `${kind}_temp_path ${kind};`).join('\n')}
      ${httpDirectives}
    }`;
}

/**
 * Proxies to the URLs in `upstreams`, round-robin, with a bare `proxy_pass` and any `settings`.
 * Returns `{ url, stop }`.
 */
export function startNginx(upstreams, settings = '') {
  return startNginxWithDirectives(
    (port) => `
      large_client_header_buffers 4 40k;
      upstream belfry {
        ${upstreams.map((url) => `server ${new URL(url).host} max_fails=0;`).join('\n')}
      }
      server {
        listen 127.0.0.1:${port};
        access_log off;
        location / { proxy_pass http://belfry; ${settings} }
      }`,
  );
}

/**
 * Runs the nginx block of docs/operations.md, with only its addresses and log directory replaced.
 * `upstreamUrl` is the server's. Returns `{ url, readLogs, stop }`.
 */
export function startDocumentedNginx(upstreamUrl) {
  const page = readFileSync(new URL('../../docs/operations.md', import.meta.url), 'utf8');
  const [, block] = /```nginx\n(.*?)```/s.exec(page);
  assert.match(block, /listen 80;.*127\.0\.0\.1:7474/s);
  return startNginxWithDirectives((port) =>
    block
      .replace('listen 80;', `listen 127.0.0.1:${port};`)
      .replaceAll('127.0.0.1:7474', new URL(upstreamUrl).host)
      .replaceAll('/var/log/nginx/', ''),
  );
}

/**
 * Starts nginx with `buildDirectives(port)` in its `http` block. Returns `{ url, readLogs, stop }`;
 * `readLogs()` returns the text of all log files and of standard error.
 */
export async function startNginxWithDirectives(buildDirectives) {
  const folder = temporaryFolder();
  const port = await freePort();
  writeFileSync(join(folder, 'nginx.conf'), buildConfiguration(buildDirectives(port)));
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  const args = ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr'];
  const running = watchProcess(spawn('nginx', args, { env }));

  // nginx writes this file once it has its port.
  await until(() => {
    if (running.child.exitCode !== null) {
      throw new Error(`nginx did not start:\n${running.stderr}`);
    }
    return existsSync(join(folder, 'nginx.pid'));
  }, 'nginx to listen');

  const url = `http://127.0.0.1:${port}`;
  async function stop() {
    running.child.kill('SIGTERM');
    await running.wait();
    Client.closeConnections(url);
    removeFolder(folder);
  }
  function readLogs() {
    const names = readdirSync(folder).filter((name) => name.endsWith('.log'));
    return names.map((name) => readFileSync(join(folder, name), 'utf8')).join('') + running.stderr;
  }
  return { url, readLogs, stop };
}
