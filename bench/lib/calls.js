// @ts-check
// What is asked of a system, in terms that Belfry's server, its library and the peers all take.

/**
 * @typedef {object} Call
 * @property {"counts" | "page" | "changes" | "publish" | "mark" | "retract" | "relabel"} kind
 * @property {number} [user] a publish without one is a broadcast, to the peers
 * @property {number} [id] what to retract or mark (a mark without one marks all), or the newest
 *   that a poll already has, or the last item of the page before
 * @property {boolean} [unread]
 * @property {number} [page]
 * @property {string} [after]
 * @property {string} [cursor]
 * @property {string} [content] a notification without its audience
 * @property {string} [body] the JSON that Belfry takes
 *
 * @typedef {number | string[]} Answer How many are unread or have changed, or a page's items.
 *
 * @typedef {object} Asking
 * @property {string} name
 * @property {(call: Call) => import("./driver.js").Bytes} request
 * @property {(call: Call) => Promise<Answer>} [ask] runs the same request and reads the answer
 * @property {(user: number) => Promise<number>} [held] how many were published to this user
 *
 * @typedef {import("./driver.js").Endpoint & Asking} System
 */

export const PAGE_ITEMS = 50;

/** @param {number} user */
export const userId = (user) => `user-${user}`;

/**
 * @param {string} to an audience, as JSON
 * @param {string} content
 */
export const addressed = (to, content) => `{"to":${to},${content.slice(1)}`;

export const EVERYONE = '{"everyone":true}';

/** @param {number} user */
export const only = (user) => `{"users":["${userId(user)}"]}`;

/** @type {(user: number) => Call} */
export const counts = (user) => ({ kind: 'counts', user });

/** @type {(user: number, query?: Partial<Call>) => Call} */
export const page = (user, query) => ({ kind: 'page', user, ...query });

/** @type {(to: string, content: string) => Call} */
export const publish = (to, content) => ({
  kind: 'publish',
  content,
  body: addressed(to, content),
});

/** @type {(user: number, content: string) => Call} */
export const publishTo = (user, content) => ({ ...publish(only(user), content), user });

/** @type {(user: number, which: object) => Call} */
export const mark = (user, which) => ({
  kind: 'mark',
  user,
  body: JSON.stringify({ set: { read: true }, ...which }),
});

/** @type {(user: number, id: number) => Call} */
export const markOne = (user, id) => ({ ...mark(user, { ids: [id] }), id });

/** @type {(user: number) => Call} */
export const markAll = (user) => mark(user, { all: true });

/** @param {Call} call */
export const pageOffset = (call) => ((call.page ?? 1) - 1) * PAGE_ITEMS;

/**
 * An item in the form in which answers are compared.
 * @param {{time: string, title: string, body: string, tags: string[]}} content
 * @param {boolean} read
 */
export function itemText({ time, title, body, tags }, read) {
  return `${time} ${title} ${tags} ${body} ${read ? 'read' : 'unread'}`;
}
