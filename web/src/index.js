// The package's main entry. It touches no browser API until it is used.

export * from './client/types.js';
export { AdminClient } from './client/admin.js';
export { BelfryError } from './client/request.js';
export { UserClient } from './client/user.js';
export { mirrorInbox } from './live/mirror.js';
export { InboxStore } from './live/store.js';

/** @typedef {import('./live/store.js').InboxState} InboxState */
