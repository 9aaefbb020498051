// One feed for all of a user's tabs, as a browser opens only six HTTP/1.1 connections to a host.
//
// The tab that leads runs the feed and repeats its reports on a BroadcastChannel. The others ask
// for it whenever it has been quiet, and take over, from the last cursor, if no answer comes. Each
// leader has a higher term than any it has heard of, and yields to a higher one, so two leaders
// never last.
//
// Web Locks would not do: pages on plain http lack them, and a hung tab would keep its lock. The
// leader needs no timer to answer, so it may be a hidden tab, whose timers are slowed.

/** @import {UserClient} from '../client/user.js' */
/** @import {Report, Status} from './feed.js' */

import { followChanges, statusAfter } from './feed.js';
import { backOff } from './pause.js';

const QUIET_MS = 3000;
const ANSWER_MS = 1500;
// Shorter, as there is often nobody to answer.
const FIRST_ANSWER_MS = 200;

/** @typedef {{term: number, hidden: boolean, cursor?: string, report: Report}} Announcement */

class Tab {
  #client;
  #listener;
  #channel;
  #term = 0;
  /** @type {string | undefined} */
  #cursor;
  /** @type {Status} */
  #status = 'connecting';
  /** @type {AbortController | undefined} Set while this tab leads. */
  #feed;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  /** Whether this tab has led since the feed last worked. It keeps failing tabs from taking turns. */
  #tried = false;

  /**
   * @param {UserClient} client
   * @param {(report: Report) => void} listener
   * @param {string} name
   * @param {AbortSignal} signal
   */
  constructor(client, listener, name, signal) {
    this.#client = client;
    this.#listener = listener;
    this.#channel = new BroadcastChannel(name);
    this.#channel.onmessage = ({ data }) => this.#hear(data);

    const resign = () => this.#resign();
    const rejoin = () => {
      listener({ status: this.#status, gap: true });
      this.#ask(ANSWER_MS);
    };
    addEventListener('pagehide', resign, { signal });
    addEventListener('pageshow', (event) => event.persisted && rejoin(), { signal });
    document.addEventListener('freeze', resign, { signal });
    document.addEventListener('resume', rejoin, { signal });
    document.addEventListener('visibilitychange', () => document.hidden || this.#ask(ANSWER_MS), {
      signal,
    });
    signal.addEventListener('abort', () => {
      resign();
      this.#channel.close();
    });
    this.#ask(FIRST_ANSWER_MS);
  }

  /**
   * @param {number} ms
   * @param {() => void} action
   */
  #schedule(ms, action) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(action, ms);
  }

  /** @param {number} patienceMs */
  #ask(patienceMs) {
    if (!this.#feed) {
      this.#channel.postMessage('ask');
      this.#schedule(patienceMs, () => this.#lead());
    }
  }

  /** @param {Announcement | 'ask' | 'resign'} message */
  #hear(message) {
    if (typeof message === 'object' && message.term >= this.#term) {
      this.#follow(message);
    } else if (this.#feed) {
      this.#announce({ status: this.#status });
    } else if (message === 'resign') {
      // Staggered, so that one tab claims the lead, and a visible one if there is any.
      this.#schedule((Number(document.hidden) + Math.random()) * 200, () => this.#lead());
    }
  }

  /** @param {Announcement} announcement */
  #follow({ term, hidden, cursor, report }) {
    this.#stopFeed();
    const gap = report.gap || term !== this.#term;
    this.#term = term;
    this.#cursor = cursor;

    // This tab may have a better token than the leader, or timers that are not slowed.
    const failing = report.status === 'offline' || report.status === 'unauthorized';
    if (failing && (!this.#tried || (hidden && !document.hidden))) {
      this.#lead();
    } else {
      this.#schedule(QUIET_MS * (1 + Math.random()), () => this.#ask(ANSWER_MS));
      this.#report({ ...report, gap });
    }
  }

  #lead() {
    clearTimeout(this.#timer);
    this.#feed = new AbortController();
    this.#term = Math.max(this.#term + 1, Date.now()) + Math.random();
    this.#tried = true;
    this.#status = 'connecting';
    this.#announce({ status: this.#status });

    /** @param {Report} report */
    const repeat = (report) => {
      this.#cursor = report.batch?.cursor ?? this.#cursor;
      this.#announce(report);
      this.#report(report);
    };
    followChanges(this.#client, repeat, { signal: this.#feed.signal, cursor: this.#cursor });
  }

  /** @param {Report} report */
  #announce(report) {
    const { hidden } = document;
    this.#channel.postMessage({ term: this.#term, hidden, cursor: this.#cursor, report });
  }

  /** @param {Report} report */
  #report(report) {
    this.#status = report.status;
    this.#tried &&= report.status !== 'live';
    this.#listener(report);
  }

  #stopFeed() {
    clearTimeout(this.#timer);
    this.#feed?.abort();
    this.#feed = undefined;
  }

  #resign() {
    if (this.#feed) {
      this.#channel.postMessage('resign');
    }
    this.#stopFeed();
  }
}

/**
 * As `followChanges`, except that a batch may be repeated when the lead passes to another tab.
 * @param {UserClient} client
 * @param {(report: Report) => void} listener
 * @param {{signal: AbortSignal, device: string}} options Only tabs of one `device` share.
 */
export async function shareChanges(client, listener, { signal, device }) {
  for (let failures = 1; !signal.aborted; failures++) {
    try {
      const name = `belfry 1 ${client.url} ${await client.identity()} ${device}`;
      signal.throwIfAborted();
      new Tab(client, listener, name, signal);
      return;
    } catch (error) {
      if (!signal.aborted) {
        listener({ status: statusAfter(error) });
      }
      await backOff(failures, signal);
    }
  }
}
