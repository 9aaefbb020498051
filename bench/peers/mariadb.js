// @ts-check
// MariaDB: no fan-out. Each distinct rule is a JSON column, and read state is a table of ranges.
import { startMariadb } from '../../tests/support/mariadb.js';
import { PAGE_ITEMS, itemText, pageOffset } from '../lib/calls.js';
import { chunks, each } from '../lib/lists.js';
import { run } from '../lib/programs.js';
import { defer } from '../lib/scope.js';
import { heldIds, versioned } from './peer.js';

/**
 * @typedef {import("../lib/calls.js").Call} Call
 * @typedef {{has: string[], lacks: string[]}} Way
 */

const DATABASE = 'bench';
const FLAGS = [
  '--innodb-buffer-pool-size=2G',
  '--innodb-log-file-size=1G',
  '--max-connections=100',
  '--join-cache-level=0', // or it scans every notification in place of seeking each range
];

const TABLES = `
  CREATE DATABASE ${DATABASE} CHARACTER SET ascii; USE ${DATABASE};
  CREATE TABLE users (id INT PRIMARY KEY, labels JSON NOT NULL);
  CREATE TABLE rules (id INT PRIMARY KEY, ways JSON NOT NULL);
  CREATE TABLE notifications (id INT PRIMARY KEY, rule_id INT NOT NULL);
  CREATE TABLE payloads (id INT PRIMARY KEY, content VARCHAR(1000) NOT NULL);
  CREATE TABLE read_ranges (user_id INT, low INT, high INT NOT NULL, PRIMARY KEY (user_id, low));`;

/** @param {number} way */
const meets = (way) => `
  JSON_CONTAINS(labels, JSON_EXTRACT(ways, '$[${way}].has'))
  AND NOT JSON_OVERLAPS(labels, JSON_EXTRACT(ways, '$[${way}].lacks'))`;

// Each rule is tested once a query, not once a row. None has more than two ways to be met.
const MATCHING = `
  WITH asked AS (SELECT id, labels FROM users WHERE id = ?),
  matching AS (SELECT DISTINCT rules.id FROM rules, asked WHERE ${meets(0)} OR ${meets(1)})`;

/** @param {string} id */
const covering = (id) =>
  `SELECT 1 FROM read_ranges WHERE user_id = ? AND ${id} BETWEEN low AND high`;

/** @param {string} filter */
const pageOf = (filter) => `${MATCHING}
  SELECT id, EXISTS (${covering('page.id')}), (SELECT content FROM payloads WHERE id = page.id)
  FROM (SELECT notifications.id FROM notifications FORCE INDEX (PRIMARY)
        STRAIGHT_JOIN matching ON matching.id = rule_id ${filter}
        ORDER BY notifications.id DESC LIMIT ?, ${PAGE_ITEMS}) page
  ORDER BY id DESC`;

const STATEMENTS = {
  counts: `${MATCHING}
    SELECT (SELECT COUNT(*) FROM matching STRAIGHT_JOIN notifications ON rule_id = matching.id)
      - (SELECT COUNT(*) FROM read_ranges
         STRAIGHT_JOIN notifications FORCE INDEX (PRIMARY) ON id BETWEEN low AND high
         STRAIGHT_JOIN matching ON matching.id = rule_id WHERE user_id = ?)`,
  page: pageOf(''),
  // Naming `matching` in the subquery puts it off until a row has passed the cheaper test.
  unread: pageOf(`WHERE NOT EXISTS (${covering('notifications.id')} AND matching.id >= 0)`),
};

const PREPARED = Object.entries(STATEMENTS).map(([name, text]) => `PREPARE ${name} FROM "${text}"`);

/** @param {Call} call */
function execution(call) {
  const { kind, user } = call;
  if (kind === 'counts') {
    return `EXECUTE counts USING ${user}, ${user}`;
  }
  return call.unread
    ? `EXECUTE unread USING ${user}, ${user}, ${user}, ${pageOffset(call)}`
    : `EXECUTE page USING ${user}, ${user}, ${pageOffset(call)}`;
}

/**
 * A rule as the ways to meet it. The shape negates only single labels.
 * @param {import("../shapes/office.js").Rule} rule
 * @returns {Way[]}
 */
function ways(rule) {
  if (typeof rule === 'string') {
    return [{ has: [rule], lacks: [] }];
  }
  if ('not' in rule) {
    return [{ has: [], lacks: [`${rule.not}`] }];
  }
  if ('any' in rule) {
    return rule.any.flatMap(ways);
  }
  /** @type {(a: Way, b: Way) => Way} */
  const both = (a, b) => ({ has: [...a.has, ...b.has], lacks: [...a.lacks, ...b.lacks] });
  return rule.all
    .map(ways)
    .reduce((left, right) => left.flatMap((a) => right.map((b) => both(a, b))));
}

/**
 * @param {string} table
 * @param {Iterable<string>} rows
 */
function* insert(table, rows) {
  for (const some of chunks(rows, 2000)) {
    yield `INSERT INTO ${table} VALUES (${some.join('),(')});\n`;
  }
}

/** @param {import("./peer.js").Data} data of the office shape */
function* loading(data) {
  const shape = /** @type {import("../shapes/office.js").Office} */ (data.shape);
  const users = data.inboxes.map(({ user }) => user);
  /** @type {(id: number, value: unknown) => string} */
  const withJson = (id, value) => `${id},'${JSON.stringify(value)}'`;
  yield `${TABLES} BEGIN;\n`;
  yield* insert(
    'users',
    users.map((user) => withJson(user, shape.labels(user))),
  );
  yield* insert(
    'rules',
    shape.rules.map((rule, id) => withJson(id, ways(rule))),
  );
  yield* insert(
    'notifications',
    each(1, shape.count, (id) => `${id},${shape.ruleOf(id)}`),
  );
  yield* insert(
    'payloads',
    heldIds(data).map((id) => `${id},'${shape.content(id)}'`),
  );
  for (const user of users) {
    yield* insert('read_ranges', shape.readRanges?.(user).map((range) => `${user},${range}`) ?? []);
  }
  yield 'COMMIT; CREATE INDEX by_rule ON notifications (rule_id);';
  yield 'ANALYZE TABLE rules, notifications, read_ranges;';
}

/**
 * @param {number} sequence
 * @param {Buffer} payload
 */
function packet(sequence, payload) {
  const header = Buffer.alloc(4, sequence);
  header.writeUIntLE(payload.length, 0, 3);
  return Buffer.concat([header, payload]);
}

/** @param {string} sql */
const query = (sql) => packet(0, Buffer.from(`\x03${sql}`));

/** As root without a password, asking for result sets that end in a single EOF. */
function login() {
  const [LONG_PASSWORD, WITH_DATABASE, PROTOCOL_41, SECURE, ONE_EOF] = [1, 8, 512, 32768, 1 << 24];
  const UTF8MB4 = 45;
  const fixed = Buffer.alloc(32);
  fixed.writeUInt32LE(LONG_PASSWORD | WITH_DATABASE | PROTOCOL_41 | SECURE | ONE_EOF);
  fixed.writeUInt8(UTF8MB4, 8);
  return packet(1, Buffer.concat([fixed, Buffer.from(`root\0\0${DATABASE}\0`)]));
}

/** @param {import("./peer.js").Data} data */
async function start(data) {
  const server = await startMariadb(FLAGS);
  defer(() => server.stop());
  const options = ['--no-defaults', '-h127.0.0.1', `-P${server.port}`, '-uroot', '-BN'];

  /** @param {Iterable<string>} input */
  const sql = async (input) =>
    (await run('mariadb', options, { input })).split('\n').filter(Boolean);

  await sql(loading(data));
  /** @type {import("../lib/calls.js").System} */
  const system = {
    name: versioned('MariaDB', (await sql(['SELECT VERSION()']))[0]),
    protocol: 'mariadb',
    port: server.port,
    pid: server.pid,
    opening: ['', login(), ...PREPARED.map(query)], // the server speaks first
    request: (call) => query(execution(call)),
    async ask(call) {
      const rows = await sql([[`USE ${DATABASE}`, ...PREPARED, execution(call)].join(';\n')]);
      if (call.kind === 'counts') {
        return Number(rows[0]);
      }
      return rows
        .map((row) => row.split('\t'))
        .map(([, read, content]) => itemText(JSON.parse(content), read === '1'));
    },
  };
  return [system];
}

/** @type {import("./peer.js").Peer} */
export const mariadb = { name: 'mariadb', start };
