// Clients for the sync tests: a raw event stream, and a copy of an inbox.

import assert from 'node:assert/strict';
import { once } from 'node:events';

import { checkSchema } from '../support/openapi.js';
import { until, within } from '../support/wait.js';
import { sorted } from './helpers.js';

function parseEvent(block) {
  const fields = block.split('\n').map((line) => /^([^:]*):? ?(.*)$/s.exec(line).slice(1));
  return Object.fromEntries(fields);
}

/** Opens a user's events, which must answer 200. It closes when the test `t` ends. */
export async function openStream(t, client, user, options) {
  const request = client.open('GET', `/v1/users/${user}/events`, options).end();
  t.after(() => request.destroy());
  const [response] = await within(once(request, 'response'), 'a stream to open');
  assert.equal(response.statusCode, 200);
  assert.match(response.headers['content-type'], /^text\/event-stream/);

  const events = [];
  let partial = '';
  response.on('error', () => {}); // `ended` reports it.
  response.setEncoding('utf8').on('data', (text) => {
    partial += text;
    if (text.includes('\n')) {
      const blocks = partial.split('\n\n');
      partial = blocks.pop();
      events.push(...blocks.map(parseEvent));
    }
  });

  const stream = {
    response,
    close: () => request.destroy(),

    /** The next event: `{ event, id, data }`, with `data` parsed. */
    async next() {
      const { event, id, data } = await until(() => events.shift(), 'an event');
      assert.ok(data, `the ${event} event has no data`);
      const parsed = JSON.parse(data);
      if (event === 'changes') {
        checkSchema('#/components/schemas/Changes', parsed, 'an event');
        assert.equal(id, parsed.cursor);
      }
      return { event, id, data: parsed };
    },

    /** The next event that is more than a heartbeat. */
    news: () =>
      until(async () => {
        const next = await stream.next();
        return next.data.changes?.length !== 0 && next;
      }, 'news'),

    /** Waits until the server has ended the stream in good order. */
    async ended() {
      await until(() => response.destroyed, 'the stream to end');
      assert.ok(response.complete, 'the stream was cut short');
    },
  };
  return stream;
}

/** What a client holds that loads an inbox once and then only applies changes. */
export class InboxCopy {
  items = new Map();

  /** `meanwhile` runs between pages. */
  static async load(api, user, meanwhile) {
    const copy = new InboxCopy();
    let after;
    do {
      const page = await api.page(user, { archived: 'any', limit: 10, after });
      copy.cursor ??= page.cursor;
      page.items.forEach((item) => copy.items.set(item.id, item));
      after = page.next;
      await meanwhile?.();
    } while (after);
    return copy;
  }

  apply({ changes, cursor }) {
    for (const change of changes) {
      if (change.type === 'mark') {
        this.#mark(change);
      } else if (change.type === 'remove') {
        this.items.delete(change.id);
      } else {
        this.items.set(change.item.id, change.item);
      }
    }
    this.cursor = cursor;
  }

  #mark({ set, ids, range, tags }) {
    for (const item of this.items.values()) {
      const named = ids ? ids.includes(item.id) : range[0] <= item.id && item.id <= range[1];
      if (named && (!tags || tags.some((tag) => item.tags.includes(tag)))) {
        Object.assign(item, set);
      }
      if (item.deleted) {
        this.items.delete(item.id);
      }
    }
  }

  async catchUp(api, user) {
    let answer;
    do {
      answer = await api.changes(user, { cursor: this.cursor, limit: 5 });
      this.apply(answer);
    } while (answer.more);
  }

  async assertEqualsInbox(api, user) {
    const inbox = await api.items(user, { archived: 'any' });
    const held = sorted(this.items.keys()).map((id) => this.items.get(id));
    assert.deepEqual(
      held,
      inbox.sort((a, b) => a.id - b.id),
    );
  }
}
