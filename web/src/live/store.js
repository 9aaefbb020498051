// A user's counts and one page of their inbox, kept current whatever the size of the inbox.
//
// Counts come with each batch of changes. The page is fetched again after any change, since only
// the server knows what moves into it. What is shown is the server's last word with the unanswered
// marks laid over it, so a mark that fails is undone by dropping it. While marks are unanswered the
// server's word is held still, as it might or might not include them.

/** @import {Counts, Item, Mark, Page, PageQuery} from '../client/types.js' */
/** @import {UserClient} from '../client/user.js' */
/** @import {Report, Status} from './feed.js' */
/** @import {View} from './marks.js' */

import { followChanges } from './feed.js';
import { markView } from './marks.js';
import { backOff, pause } from './pause.js';
import { shareChanges } from './tabs.js';

// The least time between two fetches that a run of changes causes.
const RELOAD_GAP_MS = 100;

/**
 * @typedef {object} InboxState
 * @property {Status} status Of the connection.
 * @property {Counts | null} counts Null until loaded.
 * @property {PageQuery | null} query What the page is to show.
 * @property {Page | null} page Null until loaded, and without a query.
 * @property {Error | null} error Why the last fetch failed. It is tried again.
 */

/**
 * @typedef {object} StoreOptions
 * @property {PageQuery | null} [query] The page to keep; null for counts alone.
 * @property {string} [device] Tabs share a connection only if this is equal.
 * @property {(item: Item) => void} [onArrive] Hears once of each item that arrives live.
 */

export class InboxStore {
  #client;
  #options;
  /** @type {InboxState} The server's last word. */
  #known;
  /** @type {InboxState} */
  #shown;
  /** @type {Mark[]} */
  #unanswered = [];
  /** @type {Promise<unknown>} */
  #lastMark = Promise.resolve();
  /** @type {Set<(state: InboxState) => void>} */
  #listeners = new Set();
  /** @type {AbortController | undefined} Set while anyone listens. */
  #running;
  #loading = false;
  #stale = { counts: true, page: true };
  /** Each rises when an answer on its way would be older than what is known. */
  #versions = { counts: 0, page: 0 };
  #lastArrival = 0;

  /**
   * @param {UserClient} client
   * @param {StoreOptions} [options]
   */
  constructor(client, options = {}) {
    const { query = {} } = options;
    this.#client = client;
    this.#options = options;
    this.#known = { status: 'connecting', counts: null, query, page: null, error: null };
    this.#shown = this.#known;
  }

  /** A new object after each change, and the same one otherwise. */
  get state() {
    return this.#shown;
  }

  /**
   * The store is connected while it has listeners. This function needs no `this`.
   * @param {(state: InboxState) => void} listener
   * @returns {() => void} Unsubscribes.
   */
  subscribe = (listener) => {
    this.#listeners.add(listener);
    if (!this.#running) {
      this.reconnect();
    }
    return () => {
      this.#listeners.delete(listener);
      if (!this.#listeners.size) {
        this.reconnect();
      }
    };
  };

  /** Connects and reloads now, without waiting for the next attempt. */
  reconnect() {
    this.#running?.abort();
    this.#running = this.#listeners.size ? new AbortController() : undefined;
    if (!this.#running) {
      return;
    }
    const { signal } = this.#running;
    const listener = this.#hear.bind(this);
    if (typeof document === 'object' && typeof BroadcastChannel === 'function') {
      addEventListener('online', () => this.reconnect(), { signal });
      addEventListener('pagehide', () => this.#sendQueued(), { signal });
      shareChanges(this.#client, listener, { signal, device: this.#options.device ?? '' });
    } else {
      followChanges(this.#client, listener, { signal });
    }
    this.#reload({ counts: true, page: true });
  }

  /**
   * Turns to another page or filter. A page past the end becomes the last one.
   * @param {PageQuery | null} query
   */
  show(query) {
    this.#versions.page++;
    this.#update({ query, page: null, error: null });
    this.#reload({ page: true });
  }

  /**
   * Shows the mark at once and sends it, after any earlier ones. If the server refuses it or cannot
   * be reached, it is undone and the promise rejects.
   * @param {Mark} mark
   * @returns {Promise<void>}
   */
  mark(mark) {
    const answered = this.#lastMark.then(() => this.#send(mark));
    this.#lastMark = answered.catch(() => {});
    this.#unanswered.push(mark);
    this.#versions.counts++;
    this.#versions.page++;
    this.#update({});
    return answered;
  }

  /**
   * Marks everything that had arrived when the page was fetched, within the page's tags. What
   * arrived since is left alone, as the user has not been shown it.
   * @param {Mark['set']} set
   */
  async markAll(set) {
    const { page, query } = this.#known;
    if (!page) {
      throw new Error('markAll needs a loaded page');
    }
    const tags = [query?.tag ?? []].flat();
    return this.mark({ set, all: true, through: page.latest, ...(tags.length && { tags }) });
  }

  /** @param {Mark} mark */
  async #send(mark) {
    /** @type {Partial<View>} */
    let outcome = {};
    try {
      const counts = await this.#client.mark(mark);
      outcome = { ...markView(this.#known, mark), counts };
    } finally {
      this.#unanswered.shift();
      this.#update(outcome);
      this.#reload({ counts: true, page: true });
    }
  }

  /** The page is going, so marks cannot wait for their turn. */
  #sendQueued() {
    this.#unanswered.slice(1).forEach((mark) => this.#client.mark(mark).catch(() => {}));
  }

  /** @param {Report} report */
  #hear({ status, batch, gap }) {
    if (status === 'connecting') {
      return;
    }
    const missed = gap || status !== this.#known.status;
    if (!missed && !batch?.changes.length) {
      return;
    }
    if (batch && !this.#unanswered.length) {
      this.#versions.counts++;
      this.#stale.counts = false;
      this.#update({ status, counts: batch.counts });
    } else {
      this.#update({ status });
    }
    if (status !== 'offline') {
      this.#reload({ counts: !batch, page: true });
    }
    for (const change of batch?.changes ?? []) {
      if (change.type === 'add' && change.item.id > this.#lastArrival) {
        this.#lastArrival = change.item.id;
        // On its own, so that what it throws is reported and breaks nothing here.
        queueMicrotask(() => this.#options.onArrive?.(change.item));
      }
    }
  }

  /**
   * Fetches until nothing is stale, one round at a time.
   * @param {{counts?: boolean, page?: boolean}} parts
   */
  async #reload({ counts = false, page = false }) {
    this.#stale.counts ||= counts;
    this.#stale.page ||= page;
    if (this.#loading) {
      return;
    }
    this.#loading = true;
    const isDue = () => !this.#unanswered.length && (this.#stale.counts || this.#stale.page);
    try {
      for (let failures = 0; this.#running && isDue();) {
        const { signal } = this.#running;
        if (!(await this.#fetchStale())) {
          // While the connection is down, its return is the time to try again.
          if (this.#known.status !== 'live' && !signal.aborted) {
            break;
          }
          await backOff(++failures, signal);
        } else if (isDue()) {
          await pause(RELOAD_GAP_MS, signal);
        }
      }
    } finally {
      this.#loading = false;
    }
  }

  /** @returns {Promise<boolean>} Whether it worked. */
  async #fetchStale() {
    const { query } = this.#known;
    const stale = this.#stale;
    const versions = { ...this.#versions };
    this.#stale = { counts: false, page: false };
    let counts, page;
    try {
      [counts, page] = await Promise.all([
        stale.counts && this.#client.counts(),
        stale.page && query && this.#client.page(query),
      ]);
    } catch (error) {
      this.#stale = { counts: true, page: true };
      this.#update({ error: /** @type {Error} */ (error) });
      return false;
    }

    /** @type {Partial<InboxState>} */
    const fresh = { error: null };
    if (counts && versions.counts === this.#versions.counts) {
      fresh.counts = counts;
    }
    if (page && versions.page === this.#versions.page) {
      const lastPage = Math.max(1, page.pages);
      const isPastEnd = (query?.page ?? 1) > lastPage;
      Object.assign(fresh, isPastEnd ? { query: { ...query, page: lastPage } } : { page });
      this.#stale.page ||= isPastEnd;
    }
    this.#update(fresh);
    return true;
  }

  /** @param {Partial<InboxState>} fields */
  #update(fields) {
    this.#known = { ...this.#known, ...fields };
    this.#shown = { ...this.#known, ...this.#unanswered.reduce(markView, this.#known) };
    this.#listeners.forEach((listener) => listener(this.#shown));
  }
}
