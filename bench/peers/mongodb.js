// @ts-check
// MongoDB, in three designs for a deep page: skip, keyset, and a document for each page.
import { BSON, MongoClient } from 'mongodb';

import { PAGE_ITEMS, itemText, pageOffset } from '../lib/calls.js';
import { chunks } from '../lib/lists.js';
import { serve } from '../lib/programs.js';
import { defer, scratch } from '../lib/scope.js';
import { fromCondaForge, versioned } from './peer.js';

/**
 * @typedef {import("../lib/calls.js").Call} Call
 * @typedef {{content: string, read: boolean}} Item
 */

const DATABASE = 'bench';

/**
 * @param {Call} call
 * @param {object} filter
 */
const newest = ({ user }, filter) => ({
  find: 'inbox',
  filter: { user, ...filter },
  sort: { id: -1 },
  limit: PAGE_ITEMS,
  singleBatch: true,
});

/** @type {Record<string, (call: Call) => object>} */
const DESIGNS = {
  skip: (call) => ({ ...newest(call, {}), skip: pageOffset(call) }),
  // Is told where the page before ended, so it cannot jump to a page.
  keyset: (call) => newest(call, { id: { $lt: call.id } }),
  // Exact only until something arrives or leaves.
  buckets: ({ user, page }) => ({
    find: 'pages',
    filter: { _id: `${user}:${page}` },
    singleBatch: true,
  }),
};

/**
 * An OP_MSG of one document.
 * @param {object} command
 */
function message(command) {
  const OP_MSG = 2013;
  const document = BSON.serialize({ ...command, $db: DATABASE });
  const header = Buffer.alloc(21);
  header.writeUInt32LE(header.length + document.length);
  header.writeUInt32LE(OP_MSG, 12);
  return Buffer.concat([header, document]);
}

/**
 * @param {import("mongodb").Db} database
 * @param {import("./peer.js").Data} data
 */
async function load(database, { shape, inboxes }) {
  for (const { user, entries } of inboxes) {
    const items = entries.map((entry) => ({ ...entry, content: shape.content(entry.id) }));
    const pages = [...chunks(items, PAGE_ITEMS)].map((some, index) => ({
      _id: /** @type {any} */ (`${user}:${index + 1}`),
      items: some,
    }));
    await database.collection('pages').insertMany(pages);
    await database.collection('inbox').insertMany(items.map((item) => ({ user, ...item })));
  }
  await database.collection('inbox').createIndex({ user: 1, id: -1 });
  await database.admin().command({ fsync: 1 });
}

/** @param {import("./peer.js").Data} data */
async function start(data) {
  const program = await fromCondaForge('mongodb', 'mongod');
  const options = ['--bind_ip', '127.0.0.1', '--nounixsocket', '--dbpath', scratch()];
  const quiet = ['--quiet', '--slowms', '100000'];
  const server = await serve(program, (port) => ['--port', `${port}`, ...options, ...quiet]);
  const client = await MongoClient.connect(`mongodb://127.0.0.1:${server.port}`);
  defer(() => client.close());
  const database = client.db(DATABASE);
  await load(database, data);
  const name = versioned('MongoDB', (await database.admin().buildInfo()).version);
  return Object.entries(DESIGNS).map(
    /** @returns {import("../lib/calls.js").System} */
    ([design, command]) => ({
      ...server,
      name: `${name}, ${design}`,
      protocol: 'mongodb',
      request: (call) => message(command(call)),
      async ask(call) {
        const found = (await database.command(command(call))).cursor.firstBatch;
        const items = /** @type {Item[]} */ (found[0]?.items ?? found);
        return items.map(({ content, read }) => itemText(JSON.parse(content), read));
      },
    }),
  );
}

/** @type {import("./peer.js").Peer} */
export const mongodb = { name: 'mongodb', start };
