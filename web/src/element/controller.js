// What the user is doing with an inbox, and the actions that the views offer. It knows no DOM.

/** @import {Flags, Item, PageQuery} from '../client/types.js' */
/** @import {UserClient} from '../client/user.js' */

import { statusAfter } from '../live/feed.js';
import { InboxStore } from '../live/store.js';

const SEEN_RETRY_MS = 30_000;

/** @typedef {Pick<PageQuery, 'status' | 'archived'> & {tag?: string}} Filter */

/**
 * @typedef {object} Host
 * @property {() => void} render
 * @property {(item: Item) => void} onArrive
 * @property {(error: unknown) => void} onError
 * @property {string} device
 */

export class Controller {
  /** @type {Filter} */
  filter = {};
  /** @type {Set<number> | null} Null unless the user is selecting. */
  selection = null;
  /** @type {string[] | null} Null unless the list of mutes is showing. */
  muted = null;
  /** @type {Set<string>} Tags listed there stay, as an unmuted one is briefly in no answer. */
  topics = new Set();
  /** The id of the item whose whole text is showing. */
  expanded = 0;
  saveFailed = false;
  /** Kept while another page loads, so that the pager stays, and the focus with it. */
  pages = 0;

  #host;
  /** 0 while the list is not showing. */
  #pageSize = 0;
  #seenCursor = '';
  #seenRetryMs = 0;
  /** @type {Promise<unknown>} */
  #lastMute = Promise.resolve();
  /** @type {string[]} The server's last word. */
  #savedMutes = [];

  /**
   * @param {UserClient} client
   * @param {Host} host
   */
  constructor(client, host) {
    this.client = client;
    this.#host = host;
    this.store = new InboxStore(client, {
      query: null,
      device: host.device,
      onArrive: host.onArrive,
    });
    this.close = this.store.subscribe(({ page }) => {
      this.pages = page?.pages ?? this.pages;
      host.render();
    });
  }

  /** Another tab may hold the connection with a token that works, while this one's is refused. */
  get status() {
    const { status, error } = this.store.state;
    return statusAfter(error) === 'unauthorized' ? 'unauthorized' : status;
  }

  get items() {
    return this.store.state.page?.items ?? [];
  }

  /** Only items in sight count as selected, so that an action never reaches any other. */
  get selected() {
    return this.items.filter((item) => this.selection?.has(item.id));
  }

  /** @param {number} pageSize 0 puts the list away, and keeps only the counts current. */
  list(pageSize) {
    if (pageSize !== this.#pageSize) {
      this.#pageSize = pageSize;
      this.#seenRetryMs = 0;
      this.selection = this.muted = null;
      this.saveFailed = false;
      this.turnTo(1);
    }
  }

  /**
   * @param {number} page
   * @param {Filter} [filter]
   */
  turnTo(page, filter = this.filter) {
    this.pages = filter === this.filter ? this.pages : 0;
    this.filter = filter;
    this.selection &&= new Set();
    this.store.show(this.#pageSize ? { ...filter, limit: this.#pageSize, page } : null);
  }

  /** @param {Partial<Pick<Controller, 'selection' | 'muted' | 'expanded' | 'saveFailed'>>} fields */
  set(fields) {
    Object.assign(this, fields);
    this.#host.render();
  }

  /**
   * @param {Item[]} items
   * @param {boolean} isSelected
   */
  select(items, isSelected) {
    items.forEach(({ id }) => this.selection?.[isSelected ? 'add' : 'delete'](id));
    this.#host.render();
  }

  /**
   * @param {Item[]} items
   * @param {Flags} set
   */
  mark(items, set) {
    this.#save(this.store.mark({ set, ids: items.map((item) => item.id) }));
  }

  markAllRead() {
    this.#save(this.store.markAll({ read: true }));
  }

  /** Clears the badge, once for each page that the server sends. */
  markSeen() {
    const { counts, page } = this.store.state;
    const isDue = page && page.cursor !== this.#seenCursor && Date.now() >= this.#seenRetryMs;
    if (isDue && counts?.unseen && !this.muted) {
      this.#seenCursor = page.cursor;
      this.store.mark({ set: { seen: true }, all: true, through: page.latest }).catch(() => {
        this.#seenCursor = '';
        this.#seenRetryMs = Date.now() + SEEN_RETRY_MS;
      });
    }
  }

  showMutes() {
    this.client.mutes().then(
      (muted) => this.set({ muted: (this.#savedMutes = muted), selection: null }),
      (error) => this.#fail(error),
    );
  }

  /**
   * @param {string} tag
   * @param {boolean} isMuted
   */
  mute(tag, isMuted) {
    /** @param {string[]} muted */
    const switched = (muted) => [...muted.filter((one) => one !== tag), ...(isMuted ? [tag] : [])];

    this.set({ muted: this.muted && switched(this.muted) });
    if (this.filter.tag === tag) {
      this.turnTo(1, {});
    }
    // The list is read afresh, as another device may have changed it since it was shown.
    const saved = this.#lastMute.then(async () => {
      this.#savedMutes = await this.client.putMutes(switched(await this.client.mutes()));
    });
    const settle = () => {
      if (this.#lastMute === settled) {
        this.set({ muted: this.muted && this.#savedMutes });
      }
    };
    const settled = (this.#lastMute = saved.then(settle, settle));
    this.#save(saved);
  }

  /** @param {Promise<unknown>} change */
  #save(change) {
    this.set({ saveFailed: false });
    change.catch((error) => this.#fail(error));
  }

  /** @param {unknown} error */
  #fail(error) {
    this.set({ saveFailed: true });
    this.#host.onError(error);
  }
}
