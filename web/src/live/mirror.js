// A whole copy of an inbox, for applications that search or keep it themselves.

/** @import {Change, Item} from '../client/types.js' */
/** @import {UserClient} from '../client/user.js' */
/** @import {Report} from './feed.js' */

import { BelfryError } from '../client/request.js';
import { followChanges, statusAfter } from './feed.js';
import { markItem } from './marks.js';
import { backOff } from './pause.js';

// 50 of the largest notifications fit in one answer; 1,000 do not.
const PAGE_LIMIT = 1000;
const SAFE_PAGE_LIMIT = 50;

/**
 * @param {UserClient} client
 * @param {string | undefined} after
 */
function fetchPage(client, after) {
  return client.page({ archived: 'any', limit: PAGE_LIMIT, after }).catch((error) => {
    if (error instanceof BelfryError && [400, 413].includes(error.status)) {
      return client.page({ archived: 'any', limit: SAFE_PAGE_LIMIT, after });
    }
    throw error;
  });
}

/**
 * Every item, and the cursor of the first page: the changes from there mend whatever moved
 * while the later pages were fetched.
 * @param {UserClient} client
 * @param {AbortSignal} signal
 */
async function download(client, signal) {
  /** @type {Map<number, Item>} */
  const items = new Map();
  let cursor, after;
  do {
    const page = await fetchPage(client, after);
    signal.throwIfAborted();
    page.items.forEach((item) => items.set(item.id, item));
    cursor ??= page.cursor;
    after = page.next ?? undefined;
  } while (after);
  return { items, cursor };
}

/**
 * @param {Map<number, Item>} items
 * @param {Change} change
 */
function applyChange(items, change) {
  if (change.type === 'remove') {
    items.delete(change.id);
  } else if (change.type === 'mark') {
    for (const id of 'ids' in change ? change.ids : items.keys()) {
      const item = items.get(id);
      const marked = item && markItem(item, 'ids' in change ? { ...change, ids: [id] } : change);
      if (marked) {
        items.set(id, marked);
      } else {
        items.delete(id);
      }
    }
  } else {
    items.set(change.item.id, change.item);
  }
}

/**
 * Downloads the inbox, archived items included, and keeps the copy current until `signal` aborts.
 * @param {UserClient} client
 * @param {(items: ReadonlyMap<number, Item>) => void} listener Called whenever the copy, changed in
 *   place, has caught up.
 * @param {{signal: AbortSignal, onStatus?: (status: Report['status']) => void}} options
 */
export async function mirrorInbox(client, listener, { signal, onStatus }) {
  let failures = 0;
  while (!signal.aborted) {
    const copy = await download(client, signal).catch((error) => {
      onStatus?.(statusAfter(error));
    });
    if (!copy || signal.aborted) {
      await backOff(++failures, signal);
      continue;
    }
    failures = 0;
    const feed = new AbortController();
    const stop = () => feed.abort();
    signal.addEventListener('abort', stop);

    /** @param {Report} report */
    const hear = ({ status, batch, gap }) => {
      onStatus?.(status);
      if (gap) {
        stop();
      } else if (batch) {
        batch.changes.forEach((change) => applyChange(copy.items, change));
        if (!batch.more) {
          listener(copy.items);
        }
      }
    };
    await followChanges(client, hear, { signal: feed.signal, cursor: copy.cursor });
    signal.removeEventListener('abort', stop);
  }
}
