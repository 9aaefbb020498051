// Servers behind a round-robin nginx. This runs the suites through a proxy:
//
//   BELFRY_TEST_DEPLOYMENT=tests/support/proxied.js node --test tests/http

import { startNginx } from './nginx.js';
import { Deployment, startProcess } from './server.js';

export class Proxied extends Deployment {
  /** Takes over running servers that share their data and credentials. */
  static async around(nodes) {
    const urls = nodes.map((node) => node.url);
    const nginx = await startNginx(urls, 'client_max_body_size 0;');
    return Object.assign(new this(), { nodes, nginx, url: nginx.url });
  }

  get adminKey() {
    return this.nodes[0].adminKey;
  }

  get tokenSecret() {
    return this.nodes[0].tokenSecret;
  }

  get log() {
    return this.nodes.map((node) => node.log).join('');
  }

  start(options) {
    return Promise.all(this.nodes.map((node) => node.start(options)));
  }

  halt() {
    return Promise.all(this.nodes.map((node) => node.halt()));
  }

  kill() {
    return Promise.all(this.nodes.map((node) => node.kill()));
  }

  async stop() {
    await Promise.all([this.nginx, ...this.nodes].map((part) => part.stop()));
  }
}

export async function deploy(options) {
  return Proxied.around([await startProcess(options)]);
}
