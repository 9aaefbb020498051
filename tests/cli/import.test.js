// What an import does: order, reruns, errors, mapping and marks. formats.test.js has how it reads.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { describe, test } from 'node:test';

import { ROOT, runBelfry, serverFor, sharedServer, spawnBelfry } from '../support/server.js';
import { until } from '../support/wait.js';
import { assertFailed, importer, jsonLines, succeedJson } from './support.js';

const to = { users: ['ann'] };
const titles = (items) => items.map((item) => item.title).join(' ');
const readTitles = async (api, user) =>
  titles(await api.items(user, { status: 'read', order: 'asc' }));

describe('a whole file', { concurrency: 2 }, () => {
  test('the sample gives its known values, also after a restart and a second import', async (t) => {
    const server = await serverFor(t);
    const labels = ['team:security', 'package:curl', 'package:glibc', 'package:systemd'];
    await server.admin.putUser('ann', { labels });
    const load = ['import', 'notifications', join(ROOT, 'data/debian-uploads.jsonl.gz')];
    for (const [imported, repeated] of [
      [10772, 0],
      [0, 10772],
    ]) {
      const report = await succeedJson(server, load);
      assert.deepEqual([report.imported, report.repeated], [imported, repeated]);
      const counts = await server.admin.counts('ann');
      assert.deepEqual([counts.total, counts.tags.security.total], [1059, 779]);
      const [first] = (await server.admin.page('ann', { page: 11 })).items;
      assert.deepEqual([first.title, first.time], ['nginx 1.20.2-2', '2022-05-04T20:04:59.000Z']);
      await server.restart();
    }
  });

  test('a rerun after a kill completes it in order, with no duplicates', async (t) => {
    const server = await serverFor(t);
    const rows = Array.from({ length: 12_000 }, (_, i) => ({
      to,
      title: `${i % 5000}`,
      body: 'x'.repeat(200),
    }));
    const input = jsonLines(rows);
    const first = spawnBelfry(['import', 'notifications', '-'], {
      env: { BELFRY_URL: server.url },
    });
    first.child.stdin.write(input);
    await until(async () => (await server.admin.counts('ann')).total > 0, 'the first batch');
    first.child.kill('SIGKILL');
    await first.wait();

    const report = await succeedJson(server, ['import', 'notifications'], { input });
    assert.ok(report.imported > 0 && report.repeated > 0);
    assert.equal(titles(await server.admin.items('ann', { order: 'asc' })), titles(rows));
  });
});

describe('import', { concurrency: 2 }, () => {
  const shared = sharedServer();

  test('equal keyless rows stay two, however the file is later reordered', async () => {
    const api = importer(shared);
    const rows = (letters) => jsonLines([...letters].map((title) => ({ to, title })));
    await api.load('notifications', rows('aab'));
    await api.load('notifications', rows('cbaaa'));
    assert.equal(titles(await api.stored()), 'a a b c a');
    await api.load('notifications', rows('a'), '--key-prefix', 'second:');
    assert.equal((await api.stored()).length, 6);
  });

  test('a made key stays the same from release to release', async () => {
    const api = importer(shared);
    const row = { tenant: 'fixed', to, title: 'a', time: '2020-01-01T00:00:00Z' };
    await api.load('notifications', jsonLines([row]));
    const { notifications } = await api.inTenant('fixed').get('/v1/notifications');
    assert.equal(notifications[0].key, 'import:2020-01-01T00:00:00.000Z-fH1A3a2cYt2UnLlGuzvXLgc.1');
  });

  test('it stops at a bad row, with just the rows before it imported', async () => {
    const cases = [
      ['2,ann,,', /line 4, column 3 \(Subject\): title/],
      ['2,ann,b,soon', /line 4, column 4 \(time\): time is 'soon', which is no time/],
      [`2,${'x'.repeat(256)},b,`, /line 4, column 2 \(user\): .*255/],
      ['1,ann,other,', /line 4.*key/],
      ['2,,b,', /line 4: the row has no audience/],
      ['2,ann,b', /line 4, column 4: the row has fewer cells/],
      ['2,ann,b,,c', /line 4, column 5: the header has no name/],
      ['2,ann,5" disk,', /line 4, column 3: a quote is out of place/],
      ['2,ann,"b,', /line 4, column 3: a quote is never closed/],
      ['1.23457E+15,ann,b,', /line 4, column 1 \(id\): .*rounded/],
    ];
    for (const [row, message] of cases) {
      const api = importer(shared);
      const input = `id,user,Subject,time\n1,ann,"two\nlines",\n${row}\n3,ann,c,\n`;
      assertFailed(await api.tryLoad('notifications', input, '--map', 'title=subject'), 1, message);
      assert.equal(titles(await api.stored()), 'two\nlines');
    }
  });

  test('--keep-existing passes over the rows that have changed, and takes the rest', async () => {
    const api = importer(shared);
    const rows = (letters) => jsonLines([...letters].map((title, id) => ({ id, to, title })));
    await api.load('notifications', rows('abcdef'));
    const later = rows('AbCDeFgh');
    assertFailed(await api.tryLoad('notifications', later), 1, /line 1: key.*--keep-existing/);
    const report = await api.load('notifications', later, '--keep-existing');
    assert.deepEqual([report.kept, report.repeated, report.imported], [4, 2, 2]);
    assert.equal(titles(await api.stored()), 'a b c d e f g h');
  });

  test('neither --keep-existing nor a dry run passes a key that two rows use', async () => {
    const api = importer(shared);
    const input = 'id,user,title\n1,ann,a\n1,ann,a\n1,bob,a\n';
    for (const flag of ['--keep-existing', '--dry-run']) {
      assertFailed(await api.tryLoad('notifications', input, flag), 1, /line 4.*earlier row/);
    }
    const report = await importer(shared).load(
      'notifications',
      input,
      '--set',
      'key={id}:{user}',
      '--ignore',
      'id',
    );
    assert.deepEqual([report.imported, report.repeated], [2, 1]);
  });

  test('doubt about a zone comes with a warning about the rows that are in', async () => {
    const input = 'user,title,time\nann,a,2024-01-13 10:00\nann,b,2024-03-31 02:30\n';
    const flags = ['--timezone', 'Europe/Paris'];
    const result = await importer(shared).tryLoad('notifications', input, ...flags);
    assertFailed(result, 1, /the right one\?\n.*keep their times/);
  });

  test('a dry run needs no server, and lists the bad rows', async () => {
    const good = JSON.stringify({ to, title: 'ż' });
    const input = [good, '{"title": "ż", oops}', '', '{"to": {"everyone": true}}', good, '7'].join(
      '\n',
    );
    const env = { BELFRY_ADMIN_KEY: undefined };
    const result = await runBelfry(['import', 'notifications', '-', '--dry-run'], { input, env });
    assertFailed(result, 1, /line 2, column 16: not valid JSON.*\n.*line 4: title.*\n.*line 6: /);
    assert.equal(result.stdout, 'Would import 2 notifications.\n');
    const marks = jsonLines([{ user: 'ann', set: { deleted: false }, ids: ['k'] }]);
    assertFailed(
      await runBelfry(['import', 'marks', '--dry-run'], { input: marks }),
      1,
      /line 1: .*deleted/,
    );
  });

  test('nothing misspelt or empty can widen an audience', async () => {
    const api = importer(shared);
    const row = jsonLines([{ title: 'T', author: 'bob', project: null }]);
    const everyone = ['--set', 'everyone=true', '--rest', 'data'];
    const cases = [
      ['title,everyone,exept\nT,true,bob', [], /no field takes the column 'exept'/],
      [jsonLines([{ title: 'T', to: { everyone: true, exept: ['bob'] } }]), [], /exept/],
      [
        row,
        [...everyone, '--map', 'except=autor'],
        /'autor', for except, is not in the first rows/,
      ],
      [
        'title\nT',
        [...everyone, '--map', 'except=author'],
        /'author', for except, is not in the header/,
      ],
      [row, ['--map', 'user=author', '--set', 'match=p:{project}'], /'project', which is empty/],
      ['title,user_id,recipient\nT,a,b', [], /could both be the field user/],
      [row, ['--map', 'excepts=author'], /no field 'excepts'/],
    ];
    for (const [input, flags, message] of cases) {
      assertFailed(await api.tryLoad('notifications', input, ...flags), 1, message);
    }
    assert.deepEqual(await api.stored(), []);
  });

  test("a column's text stays text in a template", async () => {
    const api = importer(shared);
    const input = 'id,who,team,note\n1,"a,b","x""]},{""not"":""y",007\n';
    const flags = ['users={who}', 'match={"all":["t:{team}"]}', 'title=[{id}] {note}', 'tags=x,y'];
    await api.load(
      'notifications',
      input,
      ...flags.flatMap((flag) => ['--set', flag]),
      '--rest',
      'data',
      '--ignore',
      'team',
    );
    const [{ to: audience, title, tags, data, key }] = await api.stored();
    assert.deepEqual(audience, { users: ['a,b'], match: { all: ['t:x"]},{"not":"y'] } });
    assert.deepEqual(
      [key, title, tags, data],
      ['1', '[1] 007', ['x', 'y'], { who: 'a,b', note: '007' }],
    );
  });

  test("a row's own tenant wins, and ids follow the file across tenants", async () => {
    const [api, other] = [importer(shared), importer(shared)];
    const rows = [undefined, other.tenant, undefined].map((tenant, i) => ({
      tenant,
      to,
      title: `${i}`,
    }));
    await api.load('notifications', jsonLines(rows));
    const items = [...(await api.items('ann')), ...(await other.items('ann'))];
    assert.equal(titles(items), '2 0 1');
    assert.equal(titles(items.sort((a, b) => a.id - b.id)), '0 1 2');
  });

  test('users are replaced row by row, and a row for each label is refused', async () => {
    const api = importer(shared);
    const since = '2020-01-01T00:00:00.000Z';
    const profile = async (id) => {
      const user = await api.user(id);
      return [user.registered, user.labels, user.muted, user.since];
    };
    await api.load(
      'users',
      jsonLines([
        { id: 7, labels: ['a,b'], since },
        { id: 'm', muted: ['x'], registered: false },
      ]),
    );
    assert.deepEqual(await profile('7'), [true, ['a,b'], [], since]);
    assert.deepEqual(await profile('m'), [false, [], ['x'], undefined]);
    await api.load(
      'users',
      'User ID,Labels,Since,Role\n7,,,\n8,a;b,,admin\n',
      '--set',
      'labels=role:{role}',
    );
    assert.deepEqual(await profile('7'), [true, [], [], undefined]);
    assert.deepEqual(await profile('8'), [true, ['a', 'b', 'role:admin'], [], undefined]);
    assertFailed(await api.tryLoad('users', 'id,labels\n9,a\n8,a\n9,b'), 1, /line 4.*one row/);
    await api.load('users', `tenant,id\n,9\n${shared.tenant().tenant},9`);
  });

  test('marks name keys or ids, and those that match nothing are counted', async () => {
    const api = importer(shared);
    const ids = await api.publishAll([...'abcdef'].map((key) => ({ to, key, title: key })));
    const set = { read: true };
    const report = await api.load(
      'marks',
      jsonLines([
        { user: 'ann', set, all: true, through: 'b' },
        { user: 'ann', set: { read: false }, ids: ['a', 'gone'] },
        { user: 'ann', set, range: ['e', ids[3]] },
        { user: 'ann', set, range: ['a', 'gone'] },
        { user: 'ann', set, all: true, through: 'gone' },
        { user: 'bob', set, ids: ['c'] },
      ]),
    );
    assert.equal(await readTitles(api, 'ann'), 'b d e');
    assert.deepEqual(
      [report.imported, report.unmatched_lines, report.unknown_keys],
      [3, [4, 5, 6], 3],
    );
    assertFailed(await api.tryLoad('marks', 'user,key\nann,a'), 1, /--set read=true/);
    assertFailed(
      await api.tryLoad('marks', 'user,key,all,read\nann,NULL,1,1'),
      1,
      /key is required/,
    );
  });

  test('a range of old ids is exact whatever their order, and its ends may be gone', async () => {
    for (const order of [
      [10, 20, 30, 40, 50],
      [50, 40, 30, 20, 10],
      [20, 50, 'live', 30, 10, 40],
    ]) {
      const api = importer(shared);
      const rows = order.map((id) => ({ id, title: `${id}`, everyone: true }));
      await api.load('notifications', jsonLines(rows), '--key-prefix', 'old:');
      const input = 'user,key,last,all\na,45,15,0\nb,35,,1\nc,20,30,0\nd,21,29,0\ne,10,25,1\n';
      const report = await api.load('marks', input, '--set', 'read=true', '--key-prefix', 'old:');
      const read = async (user) => (await readTitles(api, user)).split(' ').sort().join(' ');
      assert.deepEqual(await Promise.all([...'abcde'].map(read)), [
        '20 30 40',
        '10 20 30',
        '20 30',
        '',
        '10 20',
      ]);
      assert.deepEqual(report.unmatched_lines, [5]);
    }
  });

  test('a range over more large notifications than one page can list', async () => {
    const api = importer(shared);
    const rows = Array.from({ length: 36 }, (_, id) => ({ id, to, title: 'x'.repeat(1_000_000) }));
    await api.load('notifications', jsonLines(rows));
    await api.load('marks', 'user,key,last,read\nann,30,99,1');
    assert.equal((await api.counts('ann')).unread, 30);
  });

  test('flag columns hold a state', async () => {
    const api = importer(shared);
    await api.publishAll([...'abcd'].map((key) => ({ to, key, title: key })));
    const input = `user_id,notification_id,read_at,is_seen,archived,deleted
ann,a,2024-01-01 10:00:00,f,no,0
ann,b,NULL,t,TRUE,0
ann,c,,,,1
ann,d,\\N,,,
`;
    assert.equal((await api.load('marks', input)).skipped, 1);
    const items = await api.items('ann', { archived: 'any', order: 'asc' });
    assert.deepEqual(
      items.map((item) => [item.title, item.read, item.seen, item.archived]),
      [
        ['a', true, true, false],
        ['b', false, true, true],
        ['d', false, false, false],
      ],
    );
  });
});
