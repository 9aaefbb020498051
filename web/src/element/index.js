// Importing this module defines <belfry-inbox>. Outside a browser it does nothing.

import { BelfryInbox } from './inbox.js';

export { BelfryInbox };

if (globalThis.customElements && !customElements.get('belfry-inbox')) {
  customElements.define('belfry-inbox', BelfryInbox);
}
