// Files as real programs write them give what a clean one does, or a message that names the cause.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { gzipSync } from 'node:zlib';

import { sharedServer } from '../support/server.js';
import { assertFailed, importer, jsonLines } from './support.js';

const time = '2024-03-15T09:30:00.000Z';
const to = { users: ['ann'] };
const expected = [
  { key: '1', to, title: 'Café, "open"', body: 'a\nb\\c', tags: ['x', 'y'], time },
  { key: '2', to, title: 'Plain', tags: [], time },
];

const csv = `id,user,title,body,tags,time
1,ann,"Café, ""open""","a
b\\c","x,y",${time}
2,ann,Plain,,,${time}
`;
const crlf = (text) => text.replaceAll('\n', '\r\n');
const excel = `Notifications;;;;;;
;;;;;;
ID;User ID;TITLE;Body;Tags;Created At;
1;ann;"Café, ""open""";"a
b\\c";x,y;15.03.2024 10:30;
;;;;;;
2;ann;Plain;;;15.03.2024 10:30;
`;
const unicodeText = `id\tuser\ttitle\tbody\ttags\ttime
1\tann\t"Café, ""open"""\t"a
b\\c"\t"x,y"\t3/15/2024 9:30 AM
2\tann\tPlain\t\t\t3/15/2024 9:30 AM
`;
const mysql = `id\tuser_id\ttitle\tbody\ttags\tcreated_at
1\tann\tCafé, "open"\ta\\nb\\\\c\t["x", "y"]\t2024-03-15 09:30:00
2\tann\tPlain\tNULL\tNULL\t2024-03-15 09:30:00
`;
const copy = mysql
  .replaceAll('NULL', '\\N')
  .replace('["x", "y"]', '{x,y}')
  .replaceAll('09:30:00', '15:00:00+05:30');
const mongo = expected.map(({ key, title, body, tags }) => ({
  ...{ _id: { $oid: key }, userId: 'ann', title, body, tags },
  createdAt: { $date: key === '1' ? time : { $numberLong: `${Date.parse(time)}` } },
}));

const SAME = {
  'JSON Lines': [jsonLines(expected)],
  'JSON Lines from Windows': [`\ufeff${crlf(jsonLines(expected))}\r\n`],
  CSV: [csv],
  'CSV without a last line break': [csv.trimEnd()],
  'CSV from an old Mac': [csv.replaceAll('\n', '\r')],
  'CSV with spaces after commas': [csv.replace(/,(?=[a-z"P2])(?!y)/g, ', ')],
  'two CSV files joined': [`${csv}\ufeff${csv}`],
  'gzipped CSV': [gzipSync(csv)],
  "Excel's CSV UTF-8, with a title": [`\ufeff${crlf(excel)}`, '--timezone', 'Europe/Berlin'],
  "Excel's CSV": [
    Buffer.from(`sep=;\n${excel}`, 'latin1'),
    '--timezone',
    '+01:00',
    '--encoding',
    'windows-1252',
  ],
  "Excel's Unicode Text": [
    Buffer.from(`\ufeff${crlf(unicodeText)}`, 'utf16le'),
    '--timezone',
    'UTC',
  ],
  'CSV below a block of facts': [
    `User;ann;;;\nDate;15.03.2024;;;\n${excel}`,
    '--timezone',
    '+01:00',
  ],
  'CSV below a title with commas': [`Notifications, by user, date, and so on, 1, 2, 3, 4\n${csv}`],
  "pandas' CSV, with its index": [`,${csv.replace(/^(\d),ann/gm, '$1,$1,ann')}`],
  "R's CSV, with its row names": [`"",${csv.replace(/^(\d),ann/gm, '"$1",$1,ann')}`],
  'CSV with quotes around the items of a list': [csv.replace('"x,y"', '"""x"", ""y"""')],
  'the mysql client': [mysql, '--timezone', 'UTC'],
  "PostgreSQL's COPY": [`${copy}(2 rows)\n`],
  mongoexport: [jsonLines(mongo)],
  "mongoexport's CSV": [
    csv.replace('id,user', '_id,to.users').replace(/^(\d),ann/gm, 'ObjectId($1),"[""ann""]"'),
  ],
};

const withTime = (text) => `user,title,time\nann,T,"${text}"\n`;
const REFUSED = {
  'a time without a zone': [mysql, /line 2, column 6 \(created_at\).*--timezone/],
  'a day or a month first': [withTime('01/02/2024 10:00Z'), /--date-order/],
  'a month first, with dots': [withTime('03.25.2024 10:00Z'), /other way round.*--date-order/],
  'a date against --date-order': [withTime('25/03/2024'), /other way round/, '--date-order', 'mdy'],
  "Python's set": [
    "everyone,except,title\ntrue,{'bob'},T\n",
    /except has an item in single quotes/,
  ],
  "Python's tuple": [`everyone,except,title\ntrue,"('a', 'b')",T\n`, /single quotes/],
  'a first column without a name': [',user,title\nx,ann,T\n', /column 1: .*give its column one/],
  'a short year': [withTime('1/2/24'), /four digits/],
  'a day that does not exist': [withTime('2023-02-29 10:00Z'), /no day of the calendar/],
  'a time that the clocks skipped': [
    withTime('2024-03-31 02:30'),
    /skipped/,
    '--timezone',
    'Europe/Paris',
  ],
  'a zone that does not exist': [csv, /--timezone Paris is unknown/, '--timezone', 'Paris'],
  "a spreadsheet's day number": [withTime('45366.4'), /format the column as a date/],
  'another encoding': [Buffer.from(csv, 'latin1'), /line 2, character 11.*--encoding/],
  'a backslash that could be an escape': [
    'user\ttitle\nann\tC:\\new\n',
    /line 2, column 2.*--format/,
  ],
  'a JSON array': [JSON.stringify(expected), /--jsonArray/],
  'indented JSON': [JSON.stringify(expected[0], null, 2), /each object on one line/],
  "psql's aligned table": [' user | title\n------+-------\n ann  | T\n', /psql --csv/],
  'no header': ['1,ann,T\n', /no header row/],
  'gzip that is cut short': [gzipSync(csv).subarray(0, 50), /cut short/],
  'a line without end': [gzipSync(`{${' '.repeat(40 * 2 ** 20)}`), /limit of 32 MiB/],
};

describe('import reads', { concurrency: 2 }, () => {
  const shared = sharedServer();

  for (const [name, [input, ...flags]] of Object.entries(SAME)) {
    test(name, async () => {
      const api = importer(shared);
      await api.load('notifications', input, ...flags);
      assert.deepEqual(
        (await api.stored()).map((stored) => ({ tags: [], ...stored })),
        expected,
      );
    });
  }

  for (const [name, [input, message, ...flags]] of Object.entries(REFUSED)) {
    test(`and refuses ${name}`, async () => {
      const api = importer(shared);
      assertFailed(await api.tryLoad('notifications', input, ...flags), 1, message);
      assert.deepEqual(await api.stored(), []);
    });
  }

  test('times in any spelling that has one meaning', async () => {
    const api = importer(shared);
    const spellings = {
      '2024-07-01 12:00:00.123456': '2024-07-01T10:00:00.123Z',
      '2024/1/5': '2024-01-04T23:00:00.000Z',
      '2024-01-05 12:00:00-03': '2024-01-05T15:00:00.000Z',
      '2024-01-05 12:00:00 UTC': '2024-01-05T12:00:00.000Z',
      '02/01/2024 12:05 AM': '2024-01-01T23:05:00.000Z',
      'Fri, 5 Jan 2024 12:00:00 +0000': '2024-01-05T12:00:00.000Z',
      'January 5, 2024 1:00 PM': '2024-01-05T12:00:00.000Z',
      '05-Jan-2024': '2024-01-04T23:00:00.000Z',
      '2024-10-27 02:30:00': '2024-10-27T00:30:00.000Z',
      1704456000.5: '2024-01-05T12:00:00.500Z',
      1704456000123: '2024-01-05T12:00:00.123Z',
    };
    const rows = Object.keys(spellings).map((text) => `ann,"${text}","${text}"\n`);
    const flags = ['--timezone', 'Europe/Paris', '--date-order', 'dmy'];
    const report = await api.load('notifications', `user,title,time\n${rows.join('')}`, ...flags);
    assert.deepEqual(
      Object.fromEntries((await api.stored()).map((n) => [n.title, n.time])),
      spellings,
    );
    assert.equal(report.ambiguous_times, 1);
  });

  test('the header, though rows below it hold more names of fields', async () => {
    const rows = [
      'bob,user,title,url,body\n',
      'bob,T,"name, id, date, title, url, price",,\n',
      'bob,T,"Columns:\nid, date, title, url, body, tags, user\nid;date;title",,\n',
    ];
    for (const row of rows) {
      const api = importer(shared);
      const input = `user,title,b,c,d\n${row}ann,T,x,y,z\n`;
      const report = await api.load('notifications', input, '--rest', 'data');
      assert.equal(report.title_lines, 0);
      assert.deepEqual(
        (await api.stored()).map((stored) => stored.to.users[0]),
        ['bob', 'ann'],
      );
    }
    const report = await importer(shared).load('users', 'Our people\n\nid\n"user, tenant"\n');
    assert.deepEqual([report.title_lines, report.imported], [2, 1]);
  });

  test('--header-line settles which of two rows is the header', async () => {
    for (const [input, line] of [
      ['User,admin\nid,labels\nann,x\n', '2'],
      ['id,role\nann,x\nuser,tenant\n', '1'],
    ]) {
      const api = importer(shared);
      assertFailed(await api.tryLoad('users', input, '--rest', 'ignore'), 1, /--header-line/);
      const report = await api.load('users', input, '--rest', 'ignore', '--header-line', line);
      assert.equal(report.imported, 3 - line);
      assert.equal((await api.user('ann')).registered, true);
      assertFailed(await api.tryLoad('users', input, '--header-line', '9'), 1, /names no field/);
    }
  });

  test('dates in one order only', async () => {
    const input = `${withTime('13/02/2024 10:00Z')}ann,T,02/13/2024 10:00Z\n`;
    assertFailed(await importer(shared).tryLoad('notifications', input), 1, /line 3.*earlier date/);
  });

  test('an unset time as "never"', async () => {
    const api = importer(shared);
    const unset = ['0001-01-01T00:00:00Z', '1/1/1753', '1970-01-01 00:00:00+00', '0000-00-00'];
    const table = (header) => header + unset.map((text, id) => `\n${id},ann,T,${text}`).join('');
    const rows = `${table('id,user,title,expires_at')}\n9,ann,T,1999-01-01`;
    assert.equal((await api.load('notifications', rows, '--timezone', 'UTC')).expired, 1);
    await api.load('notifications', jsonLines([{ to, title: 'T', expires_at: unset[0] }]));
    await api.load('marks', table('id,user,title,deleted_at'), '--ignore', 'title');
    await api.load('marks', 'id,user,read_at\n0,ann,0.000000\n1,ann,3/15/2024 10:00');
    for (const text of ['1/1/70 0:00', 'Thu Jan 01 00:00:00 UTC 1970', '19700101000000', '00:00']) {
      const result = await api.tryLoad('marks', `id,user,deleted_at\n0,ann,${text}`);
      assertFailed(result, 1, /line 2, column 3 .*true or false will do/);
    }
    const { total, unread } = await api.counts('ann');
    assert.deepEqual([total, unread], [5, 4]);
  });

  test('a user id that pandas wrote as 7.0', async () => {
    const api = importer(shared);
    await api.load('notifications', 'id,user,title,tags\n1.0,7.0,T,2.0\n');
    const [stored] = await api.stored();
    assert.deepEqual([stored.key, stored.to, stored.tags], ['1.0', { users: ['7'] }, ['2.0']]);
  });

  test('--format and --null settle what is ambiguous', async () => {
    const api = importer(shared);
    await api.load('notifications', 'user\ttitle\nann\tC:\\new\n', '--format', 'csv');
    await api.load('notifications', 'user\ttitle\nann\t"C:\\new"\n', '--format', 'tsv');
    await api.load('notifications', 'user|title|body\nann|NULL|-\n', '--null', '-');
    assert.deepEqual(
      (await api.stored()).map((n) => n.title + (n.body ?? '')),
      ['C:\\new', '"C:\new"', 'NULL'],
    );
  });
});
