// The main job on real data. The expected values were computed from Debian's changelogs.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'node:test';
import { gunzipSync } from 'node:zlib';

import { ROOT, serverFor } from '../support/server.js';

const UPLOADS = 10_772;
const LABELS = ['team:security', 'package:curl', 'package:glibc', 'package:systemd'];

async function importSample(server) {
  const input = gunzipSync(readFileSync(join(ROOT, 'data/debian-uploads.jsonl.gz')));
  const { status, stderr } = await server.run(['import', 'notifications', '-'], { input });
  assert.equal(status, 0, stderr);
}

async function assertInbox(api) {
  const counts = await api.counts('ann');
  assert.deepEqual([counts.total, counts.tags.security.total], [1059, 779]);

  const landmarks = [
    [1, 0, 'nginx 1.22.1-9+deb12u12', '2026-11-30T13:57:59.000Z'],
    [11, 0, 'nginx 1.20.2-2', '2022-05-04T20:04:59.000Z'],
    [22, -1, 'cscope 15.5+cvs20050816-1.1', '2006-06-10T18:06:36.000Z'],
  ];
  for (const [page, position, title, time] of landmarks) {
    const { items, pages, latest } = await api.page('ann', { page });
    const item = items.at(position);
    assert.deepEqual([item.title, item.time, pages, latest], [title, time, 22, UPLOADS]);
  }
}

it('the Debian uploads give the known inbox, after a restart and a second import too', async (t) => {
  const server = await serverFor(t);
  await server.admin.putUser('ann', { labels: LABELS });
  await importSample(server);
  await assertInbox(server.admin);

  await server.restart();
  await assertInbox(server.admin);

  await importSample(server);
  await assertInbox(server.admin);
});
