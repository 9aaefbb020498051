// Two ways to receive a user's changes. Both yield answers of the `changes` route, the first at
// once, and throw `resync` when the cursor cannot go on.
//
// The stream is read with fetch, as EventSource hides the status and the heartbeats, puts the token
// in the URL, and is missing from Node 20.

/** @import {Changes} from '../client/types.js' */
/** @import {UserClient} from '../client/user.js' */

import { BelfryError } from '../client/request.js';

// A proxy that buffers would hold the first event back for ever.
const FIRST_EVENT_MS = 5000;
// Over two heartbeats.
const SILENCE_MS = 60_000;
const POLL_WAIT_SECONDS = 25;
// Then the stream gets another chance.
const POLLING_MS = 300_000;

/**
 * @typedef {(client: UserClient, position: {cursor?: string}, connection: AbortController)
 *   => AsyncGenerator<Changes>} Transport
 * It moves `position.cursor`, and aborts `connection` if that falls silent.
 */

/**
 * The fields of each Server-Sent Event. Belfry sends each field once, on a line that ends in LF.
 * @param {Response} response
 * @returns {AsyncGenerator<Record<string, string | undefined>>}
 */
async function* readEvents(response) {
  const body = /** @type {NonNullable<Response['body']>} */ (response.body);
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  /** @type {Record<string, string>} */
  let fields = {};
  let unfinished = '';
  for (let chunk; !(chunk = await reader.read()).done;) {
    const lines = chunk.value.split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? '';
    for (const line of lines) {
      if (line) {
        const colon = line.indexOf(':');
        fields[line.slice(0, colon)] = line.slice(colon + 1).trim();
      } else {
        yield fields;
        fields = {};
      }
    }
  }
}

/** @type {Transport} */
export async function* stream(client, position, connection) {
  const giveUp = () => connection.abort();
  let timer = setTimeout(giveUp, FIRST_EVENT_MS);
  try {
    const response = await client.events(position.cursor, connection.signal);
    for await (const { event, id, data = '' } of readEvents(response)) {
      clearTimeout(timer);
      timer = setTimeout(giveUp, SILENCE_MS);
      position.cursor = id ?? position.cursor;
      if (event === 'resync') {
        throw new BelfryError('resync', 'reload the inbox');
      }
      if (event === 'changes') {
        yield JSON.parse(data);
      }
    }
  } finally {
    clearTimeout(timer);
  }
}

/** @type {Transport} */
export async function* poll(client, position, connection) {
  const endMs = Date.now() + POLLING_MS;
  for (let wait = 0; Date.now() < endMs; wait = POLL_WAIT_SECONDS) {
    const timer = setTimeout(() => connection.abort(), SILENCE_MS);
    const answer = await client
      .changes({ cursor: position.cursor, wait }, connection.signal)
      .finally(() => clearTimeout(timer));
    position.cursor = answer.cursor;
    yield answer;
  }
}
