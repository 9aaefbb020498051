// Every kind of request at once. `make test` also runs this against the ThreadSanitizer build.

import assert from 'node:assert/strict';
import { it } from 'node:test';

import { serverFor } from '../support/server.js';
import { day, names, note, notes, seededRandom } from './helpers.js';
import { InboxCopy, openStream } from './streams.js';

const ROUNDS = 40;
const USERS = names(3, 'user-');

const repeat = async (step) => {
  for (let round = 0; round < ROUNDS; round++) {
    await step(round);
  }
};

it('readers, writers, polls and streams at once all end with the same inbox', async (t) => {
  const server = await serverFor(t, { flags: ['--threads', '3', '--heartbeat', '20ms'] });
  const api = server.admin;
  const random = seededRandom(5);
  const audiences = [{ everyone: true }, { users: USERS }, { match: 'red' }];
  const fields = () => ({
    to: audiences[random(3)],
    time: day(random(99)),
    tags: [`${random(3)}`],
  });
  await api.post('/v1/users', { users: USERS.map((id) => ({ id, labels: ['red'] })) });
  await api.publishAll(notes(20, fields));

  async function publisher() {
    const [edited, retracted] = await api.publishAll(notes(5, fields));
    await Promise.all([api.edit(edited, { title: 'Edited' }), api.retract(retracted)]);
  }

  async function reader(user) {
    await api.mark(user, { set: { read: random(2) === 0 }, range: [random(400), random(400)] });
    const page = await api.page(user, { status: 'unread', limit: 10, page: 2 });
    assert.equal(page.items.length, Math.max(0, Math.min(10, page.total - 10)));
  }

  async function restless(round) {
    const stream = await openStream(t, api, 'restless');
    await api.putUser('restless', { labels: round % 2 ? ['red'] : [] });
    await Promise.all([api.items('restless'), api.request('GET', '/metrics')]);
    stream.close();
  }

  /** Applies `nextAnswer(cursor)` to a copy until the last notification is in it. */
  async function follow(user, copy, nextAnswer) {
    while (![...copy.items.values()].some((item) => item.title === 'Last')) {
      copy.apply(await nextAnswer(copy.cursor));
    }
    await copy.assertEqualsInbox(api, user);
  }

  const followers = USERS.map(async (user) => {
    const [polled, streamed] = await Promise.all([0, 1].map(() => InboxCopy.load(api, user)));
    const stream = await openStream(t, api, user, { query: { cursor: streamed.cursor } });
    await Promise.all([
      follow(user, polled, (cursor) => api.changes(user, { cursor, wait: 5 })),
      follow(user, streamed, async () => (await stream.news()).data),
    ]);
  });
  const steps = [publisher, publisher, restless, ...USERS.map((user) => () => reader(user))];
  const writers = Promise.all(steps.map(repeat)).then(() => api.publish(note({ title: 'Last' })));
  await Promise.all([writers, ...followers]);
  assert.equal((await api.counts(USERS[0])).total, 20 + 2 * ROUNDS * 4 + 1);
});
