// The shapes that the HTTP API takes and gives. Times are RFC 3339 strings.

/**
 * A notification as one user sees it.
 * @typedef {object} Item
 * @property {number} id
 * @property {string} time
 * @property {string} title
 * @property {string} [body]
 * @property {string} [url]
 * @property {Record<string, unknown>} [data]
 * @property {string[]} tags
 * @property {string} [expires_at]
 * @property {boolean} read
 * @property {boolean} seen
 * @property {boolean} archived
 */

/** @typedef {{total: number, unread: number, unseen: number}} Tally */
/** @typedef {Tally & {tags: Record<string, Tally>}} Counts Archived items are left out. */

/**
 * @typedef {object} PageQuery
 * @property {'all' | 'unread' | 'read' | 'unseen'} [status]
 * @property {boolean | 'any'} [archived]
 * @property {string | string[]} [tag] An item needs at least one of them.
 * @property {string | Date} [from]
 * @property {string | Date} [until]
 * @property {'desc' | 'asc'} [order]
 * @property {number} [limit]
 * @property {number} [page] From 1.
 * @property {string} [after] The `next` of the page before.
 */

/**
 * @typedef {object} Page
 * @property {Item[]} items
 * @property {number} total
 * @property {number} pages
 * @property {string | null} next
 * @property {number} latest The highest id so far: the `through` of a "mark all".
 * @property {string} cursor
 */

/** @typedef {{read?: boolean, seen?: boolean, archived?: boolean, deleted?: true}} Flags */

/**
 * @typedef {{set: Flags, tags?: string[]}
 *   & ({ids: number[]} | {range: [number, number]} | {all: true, through?: number})} Mark
 */

/**
 * @typedef {{type: 'add', item: Item} | {type: 'update', item: Item}
 *   | {type: 'remove', id: number} | {type: 'mark'} & Mark} Change
 */

/** @typedef {{changes: Change[], cursor: string, more: boolean, counts: Counts}} Changes */

/** @typedef {string | {all: Rule[]} | {any: Rule[]} | {not: Rule}} Rule */

/**
 * @typedef {({everyone: true} | {users: string[], match?: Rule} | {match: Rule})
 *   & {except?: string[], freeze?: boolean}} Audience
 */

/**
 * A notification to publish.
 * @typedef {object} Draft
 * @property {Audience} to
 * @property {string} title
 * @property {string} [body]
 * @property {string} [url]
 * @property {Record<string, unknown>} [data]
 * @property {string[]} [tags]
 * @property {string | Date} [time]
 * @property {string | Date} [expires_at]
 * @property {string} [key] Makes a retry safe.
 */

/**
 * @typedef {Omit<Draft, 'time' | 'expires_at'>
 *   & {id: number, time: string, expires_at?: string}} Published
 */

/**
 * Each field given is replaced whole; `null` removes one.
 * @typedef {{title?: string, body?: string | null, url?: string | null,
 *   data?: Record<string, unknown> | null}} Edit
 */

/** @typedef {{labels?: string[], since?: string | Date | null}} UserFields */

/**
 * @typedef {object} User
 * @property {string} id
 * @property {string[]} labels
 * @property {string[]} muted
 * @property {string} [since]
 * @property {boolean} registered
 * @property {number} state_bytes
 */

/** @typedef {string | (() => string | Promise<string>)} TokenSource */

export {};
