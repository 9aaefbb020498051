// @ts-check
// Valkey, or Redis in its absence: two sorted sets for each user, and a stream for plain publishes.
import { createHash } from 'node:crypto';

import { PAGE_ITEMS, itemText, pageOffset } from '../lib/calls.js';
import { chunks } from '../lib/lists.js';
import { run, serve } from '../lib/programs.js';
import { scratch } from '../lib/scope.js';
import { fromCondaForge, heldIds, versioned } from './peer.js';

/** @typedef {import("../lib/calls.js").Call} Call */

// A payload's key is its id, so that the scripts build no strings for a page.
const SCRIPTS = {
  page: `
    local ids = redis.call('ZRANGE', KEYS[1], ARGV[1], ARGV[2], 'REV')
    if #ids == 0 then return {{}, {}} end
    return {redis.call('MGET', unpack(ids)), redis.call('ZMSCORE', KEYS[2], unpack(ids))}`,
  unread: `
    local ids = redis.call('ZRANGE', KEYS[2], ARGV[1], ARGV[2], 'REV')
    if #ids == 0 then return {{}} end
    return {redis.call('MGET', unpack(ids))}`,
  broadcast: `
    local id = tostring(redis.call('INCR', 'latest'))
    redis.call('SET', id, ARGV[1])
    for _, user in ipairs(redis.call('LRANGE', 'users', 0, -1)) do
      redis.call('ZADD', 'inbox:' .. user, id, id)
      redis.call('ZADD', 'unread:' .. user, id, id)
    end
    return id`,
};

/** @param {keyof SCRIPTS} name */
const script = (name) => ['EVALSHA', createHash('sha1').update(SCRIPTS[name]).digest('hex')];

/**
 * @param {Call} call
 * @returns {unknown[]}
 */
function command(call) {
  const { kind, user, id, content } = call;
  const [inbox, unread] = [`inbox:${user}`, `unread:${user}`];
  if (kind === 'page') {
    const ranks = [pageOffset(call), pageOffset(call) + PAGE_ITEMS - 1];
    return [...script(call.unread ? 'unread' : 'page'), 2, inbox, unread, ...ranks];
  }
  if (kind === 'publish') {
    return user === undefined
      ? [...script('broadcast'), 0, content]
      : ['XADD', `stream:${user}`, '*', 'content', content];
  }
  if (kind === 'mark') {
    return id === undefined ? ['UNLINK', unread] : ['ZREM', unread, id];
  }
  return kind === 'changes' ? ['ZRANGE', inbox, `(${id}`, '+inf', 'BYSCORE'] : ['ZCARD', unread];
}

/** @param {unknown[]} words in ASCII */
const encode = (words) =>
  `*${words.length}\r\n${words.map((word) => `$${`${word}`.length}\r\n${word}\r\n`).join('')}`;

/**
 * @param {string} key
 * @param {import("../shapes/model.js").Entry[]} entries
 */
function* fill(key, entries) {
  for (const some of chunks(entries, 50)) {
    yield encode(['ZADD', key, ...some.flatMap(({ id }) => [id, id])]);
  }
}

/** @param {import("./peer.js").Data} data */
function* loading(data) {
  const { shape, inboxes, registered } = data;
  for (const source of Object.values(SCRIPTS)) {
    yield encode(['SCRIPT', 'LOAD', source]);
  }
  yield encode(['SET', 'latest', shape.count]);
  for (const id of heldIds(data)) {
    yield encode(['SET', id, shape.content(id)]);
  }
  for (const { user, entries } of inboxes) {
    yield* fill(`inbox:${user}`, entries);
    yield* fill(
      `unread:${user}`,
      entries.filter(({ read }) => !read),
    );
  }
  for (let user = 0; registered && user < shape.users; user++) {
    yield encode(['RPUSH', 'users', user]);
  }
}

/**
 * Small sets are kept packed, which is quick to write but makes a look-up linear. The inboxes
 * that are read here stand for large ones, so they get the form that large ones have.
 * @param {boolean} [writes]
 */
const tuning = (writes) =>
  writes
    ? ['--appendonly', 'yes', '--appendfsync', 'always', '--auto-aof-rewrite-percentage', '0']
    : ['--zset-max-ziplist-entries', '0'];

/** @param {import("./peer.js").Data} data */
async function start(data) {
  const valkey = await fromCondaForge('valkey-server').catch(() => undefined);
  const program = valkey ?? 'redis-server';
  const options = ['--bind', '127.0.0.1', '--dir', scratch(), '--save', '', ...tuning(data.writes)];
  const { port, pid } = await serve(program, (free) => ['--port', `${free}`, ...options]);
  const target = ['-h', '127.0.0.1', '-p', `${port}`];
  await run('redis-cli', [...target, '--pipe'], { input: loading(data) });

  /** @param {unknown[]} words */
  const reply = async (words) =>
    JSON.parse(await run('redis-cli', [...target, '-2', '--json', ...words.map(String)]));

  /** @type {import("../lib/calls.js").System} */
  const system = {
    name: versioned(valkey ? 'Valkey' : 'Redis', await run(program, ['--version'])),
    protocol: 'redis',
    port,
    pid,
    request: (call) => encode(command(call)),
    held: (user) => reply(['XLEN', `stream:${user}`]),
    async ask(call) {
      const answer = await reply(command(call));
      if (call.kind !== 'page') {
        return answer.length ?? answer;
      }
      const [contents, scores] = /** @type {string[][]} */ (answer);
      return contents.map((content, at) => itemText(JSON.parse(content), scores?.[at] === null));
    },
  };
  return [system];
}

/** @type {import("./peer.js").Peer} */
export const redis = { name: 'redis', start };
