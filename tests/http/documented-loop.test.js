import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'node:test';
import { isDeepStrictEqual } from 'node:util';

import { ROOT, serverFor } from '../support/server.js';
import { until } from '../support/wait.js';
import { note, notes } from './helpers.js';

it('the loop in docs/sync.md follows every kind of change, and a resync', async (t) => {
  const [, code] = /```js\n(.*?)```/s.exec(readFileSync(join(ROOT, 'docs/sync.md'), 'utf8'));
  const follow = new Function(`${code}; return follow;`)();
  const { admin } = await serverFor(t);
  const ids = await admin.publishAll(notes(120, (i) => ({ tags: [`${i % 3}`] })));

  const copies = follow(async (route, query) => {
    const { status, body } = await admin.request('GET', `/v1/users/ann/${route}`, { query });
    assert.ok([200, 410].includes(status));
    return status === 410 ? null : body;
  });
  const writes = [
    () => {},
    () => admin.publish(note()),
    () => admin.edit(ids[0], { title: 'Edited' }),
    () => admin.retract(ids[1]),
    () => admin.mark('ann', { set: { read: true }, all: true, tags: ['1'] }),
    () => admin.mark('ann', { set: { deleted: true }, ids: [ids[2]] }),
    () => admin.mute('ann', ['0']),
  ];
  for (const write of writes) {
    await write();
    const inbox = new Map((await admin.items('ann')).map((item) => [item.id, item]));
    await until(async () => isDeepStrictEqual((await copies.next()).value, inbox), `${write}`);
  }
});
