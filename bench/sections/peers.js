// @ts-check
// Belfry beside what people use now.
import { batch, live, mixed } from './peers-flows.js';
import { deepPage, firstPage, largeInbox, ownPage, smallInbox } from './peers-reads.js';
import { broadcast, mark, markEverything, publish } from './peers-writes.js';

/** @type {import("../report/results.js").Case[]} */
export const peers = [
  { name: 'small-inbox', run: smallInbox },
  { name: 'large-inbox', run: largeInbox },
  { name: 'first-page', run: firstPage },
  { name: 'own-page', run: ownPage },
  { name: 'deep-page', run: deepPage },
  { name: 'publish', run: publish },
  { name: 'mark', run: mark },
  { name: 'batch', run: batch },
  { name: 'broadcast', run: broadcast },
  { name: 'mark-all', run: markEverything },
  { name: 'live', run: live },
  { name: 'mixed', run: mixed },
];
