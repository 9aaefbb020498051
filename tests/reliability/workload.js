// Concurrent writers, each alone in a tenant. So each knows exactly what the server must hold:
// every write that was acknowledged, and all or nothing of the one that got no answer.

import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';

import { chooser, isHangUp, SEED } from './helpers.js';
import { emptyState, expectedView, randomWrite, USERS } from './model.js';

const WRITERS = 4;
const MAX_COUNT = 300;

/** Both rings are small, so marks are folded and the log is trimmed all the time. */
export const FLAGS = ['--change-log', '40', '--max-count', `${MAX_COUNT}`];

class Writer {
  state = emptyState();
  unanswered;
  sent = 0;
  acknowledged = 0;

  constructor(tenant) {
    this.tenant = tenant;
    this.choose = chooser(tenant);
  }

  /** Sends one random write and returns its status. */
  async write(server) {
    const name = `${this.tenant}-${++this.sent}`;
    const { method, route, body, after } = randomWrite(this.state, this.choose, name);
    this.unanswered = after;
    const answer = await server.admin.inTenant(this.tenant).request(method, route, { body });
    this.unanswered = undefined;
    if (answer.status === 507) {
      return answer.status;
    }
    // The ring may have taken what an edit or a retraction names.
    assert.ok(answer.status < 300 || answer.status === 404, answer.text);
    const ids = answer.status === 201 ? (answer.body.ids ?? [answer.body.id]) : [];
    after.notifications.filter(({ id }) => !id).forEach((made, i) => (made.id = ids[i]));
    this.state = after;
    this.acknowledged++;
    return answer.status;
  }

  /** What the server shows of the notifications after `horizon`, and their ids. */
  async observe(server, horizon) {
    const admin = server.admin.inTenant(this.tenant);
    const observeUser = async (user) => {
      const { labels, muted } = await admin.user(user);
      const all = await admin.items(user, { archived: 'any', order: 'asc' });
      const { unread } = await admin.counts(user);
      assert.equal(unread, all.filter((item) => !item.read && !item.archived).length);
      const items = all
        .filter(({ id }) => id > horizon)
        .map(({ title, read, seen, archived }) => ({ title, read, seen, archived }));
      return { labels, muted, items };
    };
    const listed = await admin.get('/v1/notifications', { after: horizon, limit: 1000 });
    const notifications = listed.notifications.map(({ key, title, body }) => ({
      key,
      title,
      body,
    }));
    const view = { notifications, users: await Promise.all(USERS.map(observeUser)) };
    return { view, ids: listed.notifications.map(({ id }) => id) };
  }

  async verify(server, horizon) {
    const { view, ids } = await this.observe(server, horizon);
    const possible = [this.state, this.unanswered].filter(Boolean).map((state) => ({
      ...state,
      notifications: state.notifications.filter(({ id }) => !(id <= horizon)),
    }));
    const found = possible.find((state) => isDeepStrictEqual(view, expectedView(state)));
    if (!found) {
      assert.deepEqual(view, expectedView(possible[0]));
    }
    found.notifications.forEach((one, i) => assert.equal((one.id ??= ids[i]), ids[i]));
    this.state = found;
    this.unanswered = undefined;
  }
}

export class Workload {
  writers = Array.from({ length: WRITERS }, (_, i) => new Writer(`t${i}`));

  get acknowledged() {
    return this.writers.reduce((sum, writer) => sum + writer.acknowledged, 0);
  }

  /** Each writer goes on while `more(status)` says so of its last answer. */
  async run(server, more) {
    const keepWriting = async (writer) => {
      let status;
      do {
        status = await writer.write(server);
      } while (more(status));
    };
    const outcomes = await Promise.allSettled(this.writers.map(keepWriting));
    const failures = outcomes.filter(({ reason }) => reason).map(({ reason }) => reason);
    if (failures.length > 0) {
      throw failures.find((error) => !isHangUp(error)) ?? failures[0];
    }
  }

  /** Calls `meanwhile` after each answer. */
  async runUntilServerEnds(server, meanwhile = () => {}) {
    const more = (status) => (assert.notEqual(status, 507), meanwhile(), true);
    await this.run(server, more).catch((error) => assert.ok(isHangUp(error), error));
  }

  runFor(server, writes) {
    const end = this.acknowledged + writes;
    return this.run(server, (status) => (assert.notEqual(status, 507), this.acknowledged < end));
  }

  /** Call this while nobody writes. The ring may have dropped all but the last MAX_COUNT ids. */
  async verify(server) {
    const horizon = Math.max((await server.admin.get('/v1/stats')).latest_id - MAX_COUNT, 0);
    await Promise.all(this.writers.map((writer) => writer.verify(server, horizon)));
  }

  summary() {
    return `${this.acknowledged} acknowledged writes, BELFRY_TEST_SEED=${SEED}`;
  }
}
