// @ts-check
// The ceiling: nginx takes the very requests that Belfry does, and returns one of its answers.
import { chmodSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { serve } from '../lib/programs.js';
import { scratch } from '../lib/scope.js';

/** A longer answer does not fit in a directive, and is sent from an open file. */
const DIRECTIVE_BYTES = 4000;

/**
 * @param {number} port
 * @param {string} answer
 */
function configuration(port, answer) {
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];
  const constant = answer.length <= DIRECTIVE_BYTES;
  return `
    daemon off;
    pid nginx.pid;
    worker_processes auto;
    events { worker_connections 1024; }
    http {
      access_log off;
      ${temporary.map((kind) => `${kind}_temp_path ${kind};`).join('\n')}
      default_type application/json;
      keepalive_requests 1000000000;
      sendfile on;
      tcp_nopush on;
      open_file_cache max=16;
      server {
        listen 127.0.0.1:${port} reuseport;
        ${constant ? `return 200 '${answer}';` : 'root .; rewrite ^ /answer break;'}
      }
    }`;
}

/**
 * Starts nginx until the scope ends, with Belfry's answer to this call.
 * @param {import("../lib/belfry.js").Belfry} belfry
 * @param {import("../lib/calls.js").Call} call
 * @returns {Promise<import("../lib/calls.js").System>}
 */
export async function startCeiling(belfry, call) {
  const answer = await belfry.text(call);
  const folder = scratch();
  chmodSync(folder, 0o755); // under root, the workers run as nobody
  writeFileSync(join(folder, 'answer'), answer);
  const server = await serve('nginx', (port) => {
    writeFileSync(join(folder, 'nginx.conf'), configuration(port, answer));
    return ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr'];
  });
  return {
    ...server,
    name: 'nginx, constant',
    protocol: 'http',
    request: (any) => belfry.request(any),
  };
}
