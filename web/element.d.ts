// Teaches TypeScript's DOM types about <belfry-inbox> and its events.

import type { BelfryInbox, EventDetails } from './types/element/inbox.js';

export { BelfryInbox } from './types/element/inbox.js';
export type { Strings } from './types/element/wording.js';

export type BelfryEvents = { [Name in keyof EventDetails]: CustomEvent<EventDetails[Name]> };

declare global {
  interface HTMLElementTagNameMap {
    'belfry-inbox': BelfryInbox;
  }
  interface GlobalEventHandlersEventMap extends BelfryEvents {}
}
