// The test supplies bell.jsx, from the manual.

import { createElement } from 'react';
import { hydrateRoot } from 'react-dom/client';

import { Bell } from './bell.jsx';

const { document } = globalThis;
const navigate = (url) => (document.querySelector('output').textContent = `Routed to ${url}`);

hydrateRoot(document.getElementById('root'), createElement(Bell, { navigate }));
