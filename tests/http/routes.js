// A request for each operation of the OpenAPI document, from the document's own examples.

import { operations } from '../support/openapi.js';

const VALUES = { user: 'ann', id: '1', key: 'k', tenant: 'erased' };

/** The routes that a user's token may call. Listed here so that the document is checked too. */
const FOR_USERS = /^\/v1\/users\/{user}\/(mutes|inbox|counts|marks|changes|events)/;
const FOR_ANYONE = ['/healthz', '/openapi.json', '/belfry.js'];

export const routes = operations.map((operation) => ({
  operation,
  method: operation.method,
  path: operation.template.replace(/{(\w+)}/g, (_, name) => VALUES[name]),
  body: operation.requestBody?.content['application/json'].example,
  who:
    (FOR_ANYONE.includes(operation.template) && 'anyone') ||
    (FOR_USERS.test(operation.template) ? 'user' : 'admin'),
}));

export const routesFor = (...who) => routes.filter((route) => who.includes(route.who));

/** Sends a route's request. A stream gets a bad cursor unless told otherwise, so that it ends. */
export function send(client, { method, path, body }, options) {
  const endless = path.endsWith('/events') && { cursor: 'x' };
  return client.request(method, path, {
    body,
    ...options,
    query: { ...endless, ...options?.query },
  });
}
