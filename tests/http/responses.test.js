// A response describes its own write or tenant, whatever else happens at the same time.

import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { sharedServer } from '../support/server.js';
import { names, note, notes } from './helpers.js';

describe('a response', () => {
  const shared = sharedServer();

  it('to each of many simultaneous edits has the text of that edit', async () => {
    const api = shared.tenant();
    const id = await api.publish(note());
    const titles = names(100, 'Title ');
    const responses = await Promise.all(titles.map((title) => api.edit(id, { title })));
    assert.deepEqual(
      responses.map(({ title }) => title),
      titles,
    );
  });

  it('to each of many simultaneous changes of a user has that change', async () => {
    const api = shared.tenant();
    const sets = names(50, 'name-').map((name) => [name]);
    const [users, mutes] = await Promise.all([
      Promise.all(sets.map((labels) => api.putUser('ann', { labels }))),
      Promise.all(sets.map((muted) => api.mute('ann', muted))),
    ]);
    assert.deepEqual(
      users.map(({ labels }) => labels),
      sets,
    );
    assert.deepEqual(
      mutes.map(({ muted }) => muted),
      sets,
    );
  });

  it('to an edit that races a retraction is 404 only if the edit was not applied', async () => {
    const api = shared.tenant();
    const ids = await api.publishAll(notes(50));
    const { changes: changesBefore } = await shared.server.admin.get('/v1/stats');
    const edits = await Promise.all(
      ids.map(async (id) => {
        const editing = api.request('PATCH', `/v1/notifications/${id}`, { body: { title: 'New' } });
        await api.retract(id);
        return editing;
      }),
    );
    const { changes } = await shared.server.admin.get('/v1/stats');
    const appliedCount = changes - changesBefore - ids.length;
    assert.equal(edits.filter(({ status }) => status === 200).length, appliedCount);
  });

  it("to /v1/stats with a tenant has only that tenant's metrics", async () => {
    const [api, other, unused] = [shared.tenant(), shared.tenant(), shared.tenant()];
    await api.publishAll([note(), note(), note({ to: { match: 'red' } })]);
    await other.publish(note({ to: { match: 'blue' } }));
    assert.deepEqual(await api.get('/v1/stats'), {
      tenant: api.tenant,
      notifications: 3,
    });
    assert.deepEqual(await unused.get('/v1/stats'), {
      tenant: unused.tenant,
      notifications: 0,
    });
  });
});
