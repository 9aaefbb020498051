// Reading a server's Prometheus metrics.

import assert from 'node:assert/strict';

/** Returns the value of the unlabelled metric `belfry_NAME`, which must exist. */
export async function readMetric(server, name) {
  const { text } = await server.admin.request('GET', '/metrics');
  const match = new RegExp(`^belfry_${name} (\\S+)$`, 'm').exec(text);
  assert.ok(match, `the metric belfry_${name} is missing`);
  return Number(match[1]);
}
