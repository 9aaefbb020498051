// Runs each recipe of docs/migrating.md as it is written, and compares the result with its source.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { startMariadb } from '../support/mariadb.js';
import { startPostgres } from '../support/postgres.js';
import { serverFor } from '../support/server.js';
import { readPage, runBlocks } from './pages.js';
import { jsonLines, seeded } from './support.js';

const sections = readPage('docs/migrating.md').split(/^## /m);
const recipe = (name) => sections.find((section) => section.startsWith(name));
const range = (count) => Array.from({ length: count }, (_, index) => index + 1);
const AWKWARD = ' "Quoted", tab\t, line\nbreak\r\n, C:\\new, \\N, żółw 🔔 ';

const literal = (value) => (value === null ? 'NULL' : `'${String(value).replaceAll("'", "''")}'`);
const insert = (table, rows) =>
  `INSERT INTO ${table} VALUES ${rows.map((row) => `(${row.map(literal)})`)};\n`;

function officeDatabase({ below, pick, chance }) {
  const values = { permission: 'abc', grant: 'gh', review: '123', action: '123' };
  const types = ['office', 'field', 'partner'];
  const users = range(40).map((id) => [id, pick(types)]);
  const rights = users.flatMap(([id]) =>
    Object.entries(values).flatMap(([kind, letters]) =>
      [...letters].filter(() => chance(0.6)).map((value) => [id, kind, value]),
    ),
  );
  const notifications = range(900).map((id) => {
    const receiver = {
      permission: pick(values.permission),
      grant: chance(0.4) ? pick(values.grant) : pick([null, undefined]),
      userType: pick(types),
      sendToOfficeUsers: chance(0.5),
      module: pick(['reviewApproval', 'actions', 'news']),
      level: 1 + below(3),
    };
    const time = `2024-0${1 + below(9)}-1${below(10)} 12:00:00`;
    return [id, `n${id}`, chance(0.5) ? AWKWARD : null, time, JSON.stringify(receiver)];
  });
  const reads = range(400).map(() => {
    const id = 1 + below(900);
    const all = id < 600 && chance(0.08);
    return [id, pick(users)[0], Number(all), chance(0.4) ? Math.abs(id + below(80) - 40) : null];
  });
  return `
    SET sql_mode = 'NO_BACKSLASH_ESCAPES';
    CREATE TABLE User (id INT PRIMARY KEY, type TEXT);
    CREATE TABLE UserRight (user_id INT, kind TEXT, value TEXT, INDEX (user_id));
    CREATE TABLE Notification (id INT PRIMARY KEY, title TEXT, message TEXT, created_at DATETIME, receiver JSON);
    CREATE TABLE NotificationRead (notification_id INT, user_id INT, mark_all BOOLEAN, last_id_marked INT, INDEX (user_id));
    ${insert('User', users)}${insert('UserRight', rights)}
    ${insert('Notification', notifications)}${insert('NotificationRead', reads)}
    DELETE FROM Notification WHERE id % 3 = 0 OR id BETWEEN 300 AND 360 OR id > 880;`;
}

const field = (name) => `JSON_VALUE(n.receiver, '$.${name}')`;
const holds = (kind, name) =>
  `EXISTS (SELECT 1 FROM UserRight r WHERE r.user_id = u.id AND r.kind = '${kind}' AND r.value = ${field(name)})`;

/** What the old application would ask: each user's notifications, and whether they are read. */
const OFFICE_INBOXES = `
  SELECT u.id, n.title, EXISTS (
    SELECT 1 FROM NotificationRead m WHERE m.user_id = u.id AND (
      n.id = m.notification_id OR (m.mark_all AND n.id <= m.notification_id) OR
      n.id BETWEEN m.notification_id AND m.last_id_marked OR
      n.id BETWEEN m.last_id_marked AND m.notification_id))
  FROM User u, Notification n
  WHERE ${holds('permission', 'permission')}
    AND (${field('grant')} IS NULL OR ${holds('grant', 'grant')})
    AND IF(u.type = ${field('userType')}, n.receiver LIKE '%"sendToOfficeUsers":true%',
      CASE ${field('module')} WHEN 'reviewApproval' THEN ${holds('review', 'level')}
        WHEN 'actions' THEN ${holds('action', 'level')} ELSE TRUE END)
  ORDER BY n.created_at DESC, n.id DESC`;

test('from MariaDB, every inbox and unread count equals what SQL gives', async (t) => {
  const [server, database] = await Promise.all([serverFor(t), startMariadb()]);
  t.after(database.stop);
  await database.query(officeDatabase(seeded(7)));
  await runBlocks(server, recipe('MariaDB'), { env: database.env });

  const rows = await database.query(OFFICE_INBOXES);
  const readRows = rows.filter(([, , read]) => read === '1').length;
  assert.ok(readRows > 500 && rows.length - readRows > 500, 'both kinds are well represented');
  for (const user of range(40).map(String)) {
    const expected = rows.filter(([id]) => id === user).map((row) => [row[1], row[2] === '1']);
    const items = await server.admin.items(user);
    assert.deepEqual(
      items.map((item) => [item.title, item.read]),
      expected,
    );
    const { unread } = await server.admin.counts(user);
    assert.equal(unread, expected.filter(([, read]) => !read).length);
  }

  const [[key, hex]] = await database.query(
    'SELECT id, HEX(message) FROM Notification WHERE message IS NOT NULL LIMIT 1',
  );
  const { body } = await server.admin.get(`/v1/notifications/by-key/${key}`);
  assert.equal(body, Buffer.from(hex, 'hex').toString());
});

test('from PostgreSQL, every row arrives whole, and a second run adds nothing', async (t) => {
  const [server, database] = await Promise.all([serverFor(t), startPostgres({ fsync: 'off' })]);
  t.after(database.stop);
  const { below, pick, chance } = seeded(11);
  const users = ['ann', 'bob, jr.', 'auth0|5f7c', 'żaneta'];
  const rows = range(400).map((id) => ({
    user: pick(users),
    title: `n${id}`,
    body: chance(0.5) ? AWKWARD : undefined,
    tags: chance(0.5) ? ['a "b", c', 'plain'] : [],
    data: chance(0.5) ? { id, text: AWKWARD } : undefined,
    time: new Date(1_700_000_000_000 + id * 60_000 + below(1000)).toISOString(),
    read: chance(0.4),
  }));
  const values = rows.map((row, index) => [
    ...[2 * index + 1, row.user, row.title, row.body ?? null, null],
    `{${row.tags.map((tag) => JSON.stringify(tag))}}`,
    ...[JSON.stringify(row.data) ?? null, row.time, row.read ? row.time : null],
  ]);
  await database.query(`
    CREATE TABLE notifications (id bigint, user_id text, title text, body text, url text,
      tags text[], data jsonb, created_at timestamptz, read_at timestamptz);
    ${insert('notifications', values)}`);

  for (const zone of ['Asia/Kolkata', 'America/New_York']) {
    await runBlocks(server, recipe('PostgreSQL'), { env: { ...database.env, PGTZ: zone } });
    for (const user of users) {
      const items = await server.admin.items(user, { order: 'asc' });
      assert.deepEqual(
        items.map(({ title, body, tags, data, time, read }) => ({
          user,
          title,
          body,
          tags,
          data,
          time,
          read,
        })),
        rows.filter((row) => row.user === user),
      );
    }
  }
});

test('from mongoexport, numbered pages equal the trades sorted by date', async (t) => {
  const server = await serverFor(t);
  const { below, pick } = seeded(13);
  const trades = range(600).map((index) => ({
    customerId: pick([123, 456]),
    ticker: pick(['MDB', 'MSFT', 'GOOG']),
    type: pick(['buy', 'sell']),
    qty: 1 + below(500),
    time: (below(20_000) - 1000) * 86_400_000 + index,
  }));
  // mongoexport writes a date before 1970 as a number.
  const exported = ({ ticker, type, qty, time }) => ({
    ...{ ticker, type, qty: qty % 2 ? qty : { $numberInt: `${qty}` } },
    date: { $date: time < 0 ? { $numberLong: `${time}` } : new Date(time).toISOString() },
  });
  const flat = trades.map((trade, index) => ({
    _id: { $oid: index.toString(16).padStart(24, '0') },
    customerId: trade.customerId,
    ...exported(trade),
  }));
  const buckets = [123, 456].flatMap((customerId) => {
    const own = trades.filter((trade) => trade.customerId === customerId).map(exported);
    return range(Math.ceil(own.length / 10)).map((page) => {
      const history = own.slice(10 * page - 10, 10 * page);
      return { _id: `${customerId}_${page}`, customerId, count: history.length, history };
    });
  });
  const files = { 'trades.jsonl': jsonLines(flat), 'buckets.jsonl': jsonLines(buckets) };
  await runBlocks(server, recipe('MongoDB'), { files });

  for (const tenant of ['flat', 'buckets']) {
    for (const customer of [123, 456]) {
      const sorted = trades
        .filter((trade) => trade.customerId === customer)
        .sort((a, b) => b.time - a.time)
        .map(({ ticker, type, qty, time }) => [
          `${type} ${qty} ${ticker}`,
          time,
          { ticker, type, qty },
        ]);
      for (const page of range(Math.ceil(sorted.length / 50) + 1)) {
        const { items } = await server.admin.inTenant(tenant).page(customer, { page });
        assert.deepEqual(
          items.map((item) => [item.title, Date.parse(item.time), item.data]),
          sorted.slice(50 * page - 50, 50 * page),
        );
      }
    }
  }
});
