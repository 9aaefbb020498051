// The npm package's sources under Node, against the real server.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { describe, it } from 'node:test';
import { isDeepStrictEqual } from 'node:util';
import { gzipSync } from 'node:zlib';

import { bundle, BUNDLE_PATH } from '../../web/bundle.js';
import { AdminClient, InboxStore, mirrorInbox, UserClient } from '../../web/src/index.js';
import { markView } from '../../web/src/live/marks.js';
import { runBelfry, sharedServer } from '../support/server.js';
import { until } from '../support/wait.js';

const EVERYONE = { everyone: true };

describe('the package', () => {
  it('has a current bundle of under 15 KB gzipped', async () => {
    const committed = readFileSync(BUNDLE_PATH, 'utf8');
    assert.ok(committed === (await bundle()), 'web/dist/belfry.js is stale: run `make bundle`');
    assert.ok(gzipSync(committed).length < 15_000);
  });

  it('has the version of the program', async () => {
    const { version } = JSON.parse(
      readFileSync(new URL('../../web/package.json', import.meta.url)),
    );
    assert.equal((await runBelfry(['--version'])).stdout, `belfry ${version}\n`);
  });

  it('can be imported without a DOM', async () => {
    assert.equal(typeof (await import('../../web/src/element/index.js')).BelfryInbox, 'function');
  });
});

describe('the clients', () => {
  const shared = sharedServer();
  const USER = 'zoë/?#% 李';

  function connect() {
    const { url, adminKey } = shared.server;
    const admin = new AdminClient({ url: `${url}/`, adminKey }).inTenant(shared.tenant().tenant);
    const user = new UserClient({ url, token: async () => (await admin.token(USER)).token });
    return { url, admin, user };
  }

  it('publish, edit, replace and retract', async () => {
    const { admin, user } = connect();
    const key = 'order/7';
    const { id } = await admin.publish({ to: EVERYONE, title: 'One', key, time: new Date(0) });
    await admin.edit({ key }, { body: 'Text' });
    assert.equal((await admin.notification(id)).body, 'Text');
    assert.equal((await user.item(id)).time, '1970-01-01T00:00:00.000Z');
    assert.equal((await user.page({ from: new Date(1) })).total, 0);
    const replaced = await admin.replace(key, { to: EVERYONE, title: 'Two' });
    await assert.rejects(user.item(id), { name: 'BelfryError', code: 'not_found', status: 404 });
    await admin.retract(replaced.id);
    assert.equal((await user.counts()).total, 0);
    await assert.rejects(admin.publish({ title: 'Nobody' }), { status: 400, message: /\bto\b/ });
  });

  it('manage users, mutes and tenants', async () => {
    const { admin, user } = connect();
    await admin.putUsers([{ id: USER, labels: ['a'] }]);
    const patched = await admin.patchUser(USER, { add_labels: ['b'], remove_labels: ['a'] });
    assert.deepEqual(patched.labels, ['b']);
    await user.putMutes(['noise']);
    assert.deepEqual(await user.mutes(), ['noise']);
    await admin.eraseUser(USER);
    assert.equal((await admin.user(USER)).registered, false);
    await assert.rejects(admin.eraseUser('..'), { code: 'invalid', status: 0 });

    const doomed = admin.inTenant('doomed');
    const { id } = await doomed.publish({ to: EVERYONE, title: 'One' });
    await admin.eraseTenant('doomed');
    await assert.rejects(doomed.notification(id), { status: 404 });
  });

  it('renew a refused token once for all calls, and never change user', async () => {
    const { url } = connect();
    const tokens = [shared.server.token('ann', { ttlSeconds: -60 }), shared.server.token('ann')];
    const user = new UserClient({ url, token: () => tokens.shift() });
    await Promise.all([user.counts(), user.page(), user.mutes()]);
    assert.deepEqual(tokens, []);
    user.useToken(await shared.server.token('bob'));
    await assert.rejects(user.counts(), { code: 'user_changed' });
    user.useToken(shared.server.adminKey);
    await assert.rejects(user.counts(), { code: 'bad_token' });
  });

  it('guess the counts that the server gives for a mark', async () => {
    const { admin, user } = connect();
    const drafts = [['a'], ['a'], ['a'], ['a']].map((tags) => ({ to: EVERYONE, title: 'T', tags }));
    const { ids } = await admin.publishBatch(drafts);
    for (const mark of [
      { set: { read: true }, range: [ids[1], ids[0]] },
      { set: { read: false }, ids: [ids[0]] },
      { set: { archived: true }, ids: [ids[2]] },
      { set: { deleted: true }, ids: [ids[1]], tags: ['a'] },
      { set: { read: true }, all: true },
    ]) {
      const view = { counts: await user.counts(), query: {}, page: await user.page() };
      const guess = markView(view, mark);
      assert.deepEqual(guess.counts, await user.mark(mark));
      assert.deepEqual(guess.page.items, (await user.page()).items);
    }
  });

  it('keep a store and a mirror equal to the inbox through random changes', async (t) => {
    const { admin, user } = connect();
    let seed = Number(process.env.SEED ?? 1);
    t.diagnostic(`SEED=${seed}`);
    const below = (bound) => (seed = (seed * 48_271) % 2_147_483_647) % bound;
    const pick = (choices) => choices[below(choices.length)];
    const draft = () => ({
      to: pick([EVERYONE, { match: 'staff' }, { users: ['other'] }]),
      title: 'T',
      tags: [pick(['a', 'b'])],
      time: new Date(below(1e9)),
    });
    const { ids } = await admin.publishBatch(Array.from({ length: 3500 }, draft));
    const flags = () => ({ [pick(['read', 'seen', 'archived'])]: below(3) > 0 });
    const query = { status: 'unread', limit: 5 };
    const store = new InboxStore(user, { query });
    const steps = [
      () => admin.publish(draft()),
      () => admin.edit(ids.pop(), { title: 'Edited' }),
      () => admin.retract(ids.pop()),
      () => store.mark({ set: flags(), ids: store.state.page?.items.map((item) => item.id) ?? [] }),
      () => user.mark({ set: flags(), range: [pick(ids), pick(ids)], tags: [pick(['a', 'b'])] }),
      () => user.mark({ set: { deleted: true }, ids: [pick(ids), pick(ids)] }),
    ];

    let copy;
    const stopping = new AbortController();
    t.after(store.subscribe(() => {}));
    t.after(() => stopping.abort());
    mirrorInbox(user, (items) => (copy = items), { signal: stopping.signal });
    for (const labels of [['staff'], []]) {
      await admin.putUser(USER, { labels });
      for (let step = 0; step < 40; step++) {
        await pick(steps)();
        if (step % 20 === 19) {
          const all = [];
          for (let page = { next: undefined }; page.next !== null; all.push(...page.items)) {
            page = await user.page({ archived: 'any', limit: 1000, after: page.next });
          }
          const byId = new Map(all.map((item) => [item.id, item]));
          const truth = [byId, await user.counts(), (await user.page(query)).items];
          const held = () => [copy, store.state.counts, store.state.page?.items];
          await until(() => isDeepStrictEqual(held(), truth), 'the copies to catch up');
        }
      }
    }
  });
});
