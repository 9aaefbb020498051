// The entry of /belfry.js, which defines <belfry-inbox> and the global `Belfry`.

import './element/index.js';
import { BelfryError } from './client/request.js';
import { UserClient } from './client/user.js';
import { InboxStore } from './live/store.js';

Object.assign(globalThis, { Belfry: { BelfryError, InboxStore, UserClient } });
