// <belfry-inbox>: turns attributes into a connection, state into DOM, and clicks into events.

/** @import {Counts, Item, TokenSource} from '../client/types.js' */
/** @import {Strings, Wording} from './wording.js' */

import { BelfryError } from '../client/request.js';
import { UserClient } from '../client/user.js';
import { Controller } from './controller.js';
import { icon } from './controls.js';
import { h, patch } from './dom.js';
import { keepingFocus, moveFocus } from './focus.js';
import { isFolded, skeleton } from './list.js';
import { panel } from './panel.js';
import { placePanel } from './place.js';
import { STYLES } from './styles.js';
import { wording } from './wording.js';

const PAGE_SIZE = 20;
const PAGE_SIZE_MAX = 1000;
const CLOCK_TICK_MS = 30_000;
const ANNOUNCEMENT_MS = 10_000;

// A new token may be another user's. If finding out takes longer than this, the inbox is hidden.
const TOKEN_GRACE_MS = 100;

/**
 * The `detail` of each event.
 * @typedef {{
 *   'belfry-click': {item: Item, url: string | undefined},
 *   'belfry-arrive': {item: Item},
 *   'belfry-counts': {counts: Counts},
 *   'belfry-toggle': {open: boolean},
 *   'belfry-error': {error: unknown},
 * }} EventDetails
 */

// On a server there is no HTMLElement, and importing this module must not throw.
const Base = /** @type {typeof HTMLElement} */ (globalThis.HTMLElement ?? Object);

export class BelfryInbox extends Base {
  static observedAttributes = ['url', 'token', 'device', 'inline', 'tags', 'page-size', 'lang'];

  #root = this.attachShadow({ mode: 'open' });
  /** @type {TokenSource | null} */
  #token = null;
  /** @type {Strings} */
  #strings = {};
  /** @type {Wording | undefined} */
  #words;
  /** @type {Controller | undefined} */
  #inbox;
  /** @type {AbortController | undefined} Set while in a document. */
  #attached;
  #open = false;
  /** @type {boolean | undefined} Waits for a render, as only a panel in a document can toggle. */
  #openWanted;
  #renderDue = false;
  /** @type {Item | undefined} The arrival that screen readers are told of. */
  #announced;
  /** @type {Promise<unknown>} Settles once it is known whose the token is. */
  #tokenChecked = Promise.resolve();
  /** @type {Controller | undefined} The inbox, while it is hidden for that check. */
  #inDoubt;
  /** @type {{counts?: string, error?: string}} What events have told already. */
  #told = {};

  constructor() {
    super();
    // Unlike a <style>, a constructed sheet passes a strict Content-Security-Policy.
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(STYLES);
    this.#root.adoptedStyleSheets = [sheet];
  }

  /** A user token, or a function that gets a fresh one. Null signs the user out. */
  get token() {
    return this.#token;
  }

  set token(token) {
    const inbox = this.#inbox;
    const isNew = token !== this.#token;
    this.#token = token;
    if (!token || !inbox) {
      this.#disconnect();
    } else if (isNew) {
      inbox.client.useToken(token);
      this.#tokenChecked = this.#checkToken(inbox);
    }
  }

  get strings() {
    return this.#strings;
  }

  set strings(strings) {
    this.#strings = strings ?? {};
    this.#words = undefined;
    this.#requestRender();
  }

  /** Whether the bell's panel is showing. */
  get open() {
    return this.#open;
  }

  set open(open) {
    this.#openWanted = !!open;
    this.#requestRender();
  }

  /** The latest counts, or null until they have loaded. */
  get counts() {
    return this.#shown?.store.state.counts ?? null;
  }

  connectedCallback() {
    this.#attached = new AbortController();
    const { signal } = this.#attached;
    const render = () => this.#requestRender();
    const clock = setInterval(render, CLOCK_TICK_MS);
    signal.addEventListener('abort', () => clearInterval(clock));
    document.addEventListener('visibilitychange', render, { signal });
    for (const type of ['resize', 'scroll']) {
      addEventListener(type, () => this.#place(), { signal, capture: true, passive: true });
    }
    render();

    // A property set before this class was defined hides its setter.
    for (const name of /** @type {const} */ (['token', 'strings', 'open'])) {
      if (Object.hasOwn(this, name)) {
        const value = this[name];
        delete this[name];
        Object.assign(this, { [name]: value });
      }
    }
  }

  disconnectedCallback() {
    this.#attached?.abort();
    this.#attached = undefined;
    this.#open = false;
    this.#disconnect();
  }

  /**
   * @param {string} name
   * @param {string | null} before
   * @param {string | null} after
   */
  attributeChangedCallback(name, before, after) {
    if (name === 'token') {
      this.token = after;
    } else if ((name === 'url' || name === 'device') && before !== after) {
      this.#disconnect();
    }
    this.#words = undefined;
    this.#requestRender();
  }

  /** @returns {HTMLElement | null} */
  get #popover() {
    return this.#root.querySelector('[popover]');
  }

  get #wording() {
    return (this.#words ??= wording(this.#strings, this.lang));
  }

  get #shown() {
    return this.#inbox === this.#inDoubt ? undefined : this.#inbox;
  }

  /**
   * The same user keeps their place and their connection; another user gets new ones.
   * @param {Controller} inbox
   */
  async #checkToken(inbox) {
    const timer = setTimeout(() => {
      this.#inDoubt = inbox;
      this.#requestRender();
    }, TOKEN_GRACE_MS);
    try {
      await inbox.client.identity();
      if (inbox.status === 'unauthorized') {
        inbox.store.reconnect();
      }
    } catch {
      if (inbox === this.#inbox) {
        this.#disconnect();
      }
    }
    clearTimeout(timer);
    this.#inDoubt = this.#inDoubt === inbox ? undefined : this.#inDoubt;
    this.#requestRender();
  }

  /** The next render connects again, if it can. */
  #disconnect() {
    this.#inbox?.close();
    this.#inbox = undefined;
    this.#announced = undefined;
    this.#tokenChecked = Promise.resolve();
    this.#requestRender();
  }

  /** @param {TokenSource} token */
  #connect(token) {
    const client = new UserClient({ url: this.getAttribute('url') ?? '', token });
    /** @type {Controller} */
    const inbox = new Controller(client, {
      device: this.getAttribute('device') ?? '',
      render: () => this.#requestRender(),
      onError: (error) => this.#emit('belfry-error', { error }),
      onArrive: (item) =>
        this.#tokenChecked.then(() => inbox === this.#inbox && this.#announce(item)),
    });
    return inbox;
  }

  /** @param {Item} item */
  #announce(item) {
    this.#announced = item;
    this.#requestRender();
    setTimeout(() => {
      if (this.#announced === item) {
        this.#announced = undefined;
        this.#requestRender();
      }
    }, ANNOUNCEMENT_MS);
    this.#emit('belfry-arrive', { item });
  }

  /**
   * @template {keyof EventDetails} Name
   * @param {Name} name
   * @param {EventDetails[Name]} detail
   * @returns {boolean} False if a listener prevented the default.
   */
  #emit(name, detail) {
    const reach = { bubbles: true, composed: true, cancelable: name === 'belfry-click' };
    return this.dispatchEvent(new CustomEvent(name, { detail, ...reach }));
  }

  #requestRender() {
    if (!this.#renderDue) {
      this.#renderDue = true;
      queueMicrotask(() => {
        this.#renderDue = false;
        if (this.#attached) {
          this.#render();
        }
      });
    }
  }

  #render() {
    const error = this.#inbox?.store.state.error;
    if (error instanceof BelfryError && error.code === 'user_changed') {
      this.#disconnect();
    }
    this.#inbox ??= this.#token ? this.#connect(this.#token) : undefined;

    const isInline = this.hasAttribute('inline');
    const wanted = parseInt(this.getAttribute('page-size') ?? '');
    const pageSize = wanted > 0 ? Math.min(wanted, PAGE_SIZE_MAX) : PAGE_SIZE;
    this.#inbox?.list(isInline || this.#open ? pageSize : 0);
    if (!document.hidden && this.getClientRects().length) {
      this.#shown?.markSeen();
    }
    const parts = [!isInline && this.#bell(), this.#panel(isInline), this.#voice()];
    keepingFocus(this.#root, () => patch(this.#root, parts));
    if (this.#openWanted !== undefined) {
      this.#popover?.togglePopover(this.#openWanted);
      this.#openWanted = undefined;
    }
    this.#place();
    this.#tell();
  }

  /** Each arrival gets a node of its own, or one with the same title would be no news. */
  #voice() {
    const item = this.#shown && this.#announced;
    const text =
      item && h('span', { key: item.id }, this.#wording.say('arrived', { title: item.title }));
    return h('div', { class: 'hidden', 'aria-live': 'polite' }, text);
  }

  #bell() {
    const { say, number } = this.#wording;
    const count = this.#open ? 0 : (this.counts?.unseen ?? 0);
    return h(
      'button',
      {
        class: 'trigger',
        part: 'bell',
        popovertarget: 'panel',
        'aria-haspopup': 'dialog',
        'aria-expanded': `${this.#open}`,
        'aria-label': count ? say('bellUnseen', { count }) : say('title'),
      },
      h('slot', { name: 'icon' }, icon('bell')),
      count > 0 && h('span', { class: 'badge', part: 'badge' }, number(count)),
    );
  }

  /** @param {boolean} isInline */
  #panel(isInline) {
    const words = this.#wording;
    const inbox = this.#shown;
    const tags = this.getAttribute('tags')?.match(/[^,\s]([^,]*[^,\s])?/g) ?? [];
    const context = inbox && {
      inbox,
      words,
      tags: this.hasAttribute('tags') ? tags : undefined,
      activate: this.#activate.bind(this),
    };
    const props = {
      id: 'panel',
      part: 'panel',
      popover: !isInline && 'auto',
      role: isInline ? 'group' : 'dialog',
      tabindex: -1,
      'aria-label': words.say('title'),
      onkeydown: (/** @type {KeyboardEvent} */ event) => moveFocus(this.#root, event),
      onbeforetoggle: (/** @type {ToggleEvent} */ event) => {
        this.#open = event.newState === 'open';
        this.#requestRender();
        requestAnimationFrame(() => this.#place());
      },
      ontoggle: () => {
        if (this.#open) {
          this.#popover?.focus({ preventScroll: true });
        }
        this.#emit('belfry-toggle', { open: this.#open });
      },
    };
    const isShowing = isInline || this.#open;
    return h('div', props, isShowing && (context ? panel(context) : skeleton({ words })));
  }

  #place() {
    const popover = this.#popover;
    if (popover && this.#open) {
      placePanel(popover, /** @type {Element} */ (popover.previousElementSibling));
    }
  }

  /**
   * @param {Item} item
   * @param {string | undefined} url
   * @param {MouseEvent} event
   */
  #activate(item, url, event) {
    // Reading takes an item out of the Unread tab, so there a first click only unfolds it.
    const onlyUnfolds = !url && this.#inbox?.filter.status && isFolded(this.#root, item);
    if (!item.read && !onlyUnfolds) {
      this.#inbox?.mark([item], { read: true });
    }
    // A click that asks for a new tab or window is the browser's.
    if (url && (event.button || event.ctrlKey || event.metaKey || event.shiftKey)) {
      return;
    }
    const isTaken = !this.#emit('belfry-click', { item, url });
    if (isTaken) {
      event.preventDefault();
    }
    if (isTaken || url) {
      this.open = false;
    } else {
      this.#inbox?.set({ expanded: this.#inbox.expanded === item.id ? 0 : item.id });
    }
  }

  /** Emits the counts and the error, if they are news. */
  #tell() {
    if (this.#shown !== this.#inbox) {
      return;
    }
    const { counts, error } = this.#inbox?.store.state ?? {};
    const before = this.#told;
    this.#told = { counts: JSON.stringify(counts), error: error?.message };
    if (counts && this.#told.counts !== before.counts) {
      this.#emit('belfry-counts', { counts });
    }
    if (error && this.#told.error !== before.error) {
      this.#emit('belfry-error', { error });
    }
  }
}
