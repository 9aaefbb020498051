import assert from 'node:assert/strict';
import { join } from 'node:path';
import { describe, test } from 'node:test';

import { freePort, runProgram, temporaryFolder } from '../support/process.js';
import {
  BELFRY_BIN,
  runBelfry,
  serverFor,
  sharedServer,
  spawnBelfry,
  startProcess,
} from '../support/server.js';
import { until } from '../support/wait.js';
import { assertFailed, succeed, succeedJson, temporaryFile } from './support.js';

const CLIENTS = 'publish inbox mark watch user token import export backup check stats'.split(' ');

describe('the command line', { concurrency: 2 }, () => {
  test('each command has help with an example, --json and --tenant', async () => {
    for (const command of CLIENTS) {
      const { status, stdout } = await runBelfry([command, '--help']);
      assert.equal(status, 0);
      assert.match(stdout, new RegExp(`--tenant[^]*--json[^]*Examples:\n  belfry ${command}`));
    }
  });

  test('a wrong one exits with 2 and names the fault', async () => {
    const folder = temporaryFolder();
    const cases = [
      [[], /Usage/],
      [['inbx'], /no command 'inbx'/],
      [['inbox'], /usage: belfry inbox USER/],
      [['inbox', 'ann', 'bob'], /unexpected argument 'bob'/],
      [['inbox', 'ann', '--pages', '2'], /--pages/],
      [['inbox', 'ann', '--page', '0'], /--page must be a whole number/],
      [['inbox', 'ann', '--page', '1', '--page', '2'], /more than once/],
      [['inbox', 'ann', '--unread', '--status', 'read'], /not both/],
      [['import', 'users', '-', '--keep-existing'], /is for notifications/],
      [['publish', 'Hello'], /say who gets it/],
      [['mark', 'ann', 'red', '1'], /'red' is no state/],
      [['mark', 'ann', 'read'], /exactly one of/],
      [['mark', 'ann', 'read', '1],"x":[2'], /is no id/],
      [['user', 'erase'], /wrong arguments/],
      [['import', 'trades', '-'], /notifications, users, marks/],
      [['serve'], /--data DIR/],
      [['serve', '--data', folder, '--max-age', '90'], /--max-age must be a duration/],
      [['serve', '--data', folder, '--max-count', '99999999999999999999'], /--max-count/],
    ];
    for (const [args, message] of cases) {
      assertFailed(await runBelfry(args), 2, message);
    }
    const env = { BELFRY_LOG_REQUESTS: 'maybe' };
    assertFailed(await runBelfry(['serve'], { env }), 2, /BELFRY_LOG_REQUESTS must be true, false/);
  });

  test('a server that is out of reach gives 3', async () => {
    const url = `http://127.0.0.1:${await freePort()}`;
    assertFailed(await runBelfry(['stats', '--url', url]), 3, /no whole answer from http/);
    assertFailed(await runBelfry(['watch', 'ann', '--url', url]), 3, /no whole answer/);
  });

  test('serve takes its flags from variables', async (t) => {
    const server = await serverFor(t, { env: { BELFRY_MAX_COUNT: '2' } }, startProcess);
    await server.admin.publishAll([...'abc'].map((title) => ({ to: { everyone: true }, title })));
    await until(async () => (await server.admin.counts('ann')).total === 2, 'the oldest to go');
  });

  test('watch prints each kind of change, a resync, and outlives a restart', async (t) => {
    const server = await serverFor(t);
    const env = { BELFRY_URL: server.url };
    const watch = spawnBelfry(['watch', 'ann', '--count', '6'], { env });
    const started = (times) =>
      until(() => watch.stderr.split('watching ann').length > times, 'the watch to start');
    await started(1);
    const id = await server.admin.publish({ to: { users: ['ann'] }, title: 'First' });
    await watch.printed(/add .*First\n/);
    await server.admin.edit(id, { title: 'Edited' });
    await server.admin.mark('ann', { set: { seen: true }, ids: [id] });
    await watch.printed(/update .*Edited\nmark .*"seen":true.*\n/);
    await server.admin.putUser('ann', { labels: ['new'] });
    await started(2);
    await server.restart();
    await server.admin.retract(id);
    await server.admin.publish({ to: { users: ['ann'] }, title: 'Last' });
    const { status, stdout } = await watch.wait();
    assert.equal(status, 0);
    assert.match(stdout, /\nresync .*\nremove {2}1\nadd .*Last\n$/);
  });
});

describe('client commands', { concurrency: 2 }, () => {
  const shared = sharedServer();

  function session() {
    const api = shared.tenant();
    const options = { env: { BELFRY_TENANT: api.tenant } };
    return {
      api,
      text: (...args) => succeed(shared.server, args, options),
      json: (...args) => succeedJson(shared.server, args, options),
      run: (...args) => shared.server.run(args, options),
    };
  }

  test('publish sends every field, and a key makes it safe to repeat', async () => {
    const { api, text, json, run } = session();
    const args = [
      'publish',
      'Zażółć "it"',
      '--user',
      'a/b',
      '--match',
      '{"not":"x"}',
      '--key',
      'k/1',
    ];
    args.push(
      '--except',
      'bob',
      '--body',
      'B',
      '--link',
      '/u',
      '--tag',
      't',
      '--payload',
      '{"n":1}',
    );
    args.push('--time', '2020-01-01T00:00:00Z', '--expires-at', '2999-01-01T00:00:00Z');
    const id = Number(await text(...args));
    assert.deepEqual(await api.get(`/v1/notifications/${id}`), {
      ...{
        id,
        key: 'k/1',
        title: 'Zażółć "it"',
        body: 'B',
        url: '/u',
        tags: ['t'],
        data: { n: 1 },
      },
      to: { users: ['a/b'], match: { not: 'x' }, except: ['bob'] },
      ...{ time: '2020-01-01T00:00:00.000Z', expires_at: '2999-01-01T00:00:00.000Z' },
    });
    assert.deepEqual(await json(...args), { id });

    const other = ['publish', 'Other', '--everyone', '--key', 'k/1'];
    assertFailed(await run(...other), 1, /key/);
    assert.ok((await json(...other, '--replace')).id > id);
    assertFailed(await run(...other, '--payload', '{},"x":1'), 1, /--payload is not valid JSON/);
  });

  test('publish --dry-run counts the audience and stores nothing', async () => {
    const { api, text } = session();
    await api.putUser('ann', { labels: ['x'] });
    await api.putUser('bob', { labels: ['x'] });
    assert.match(await text('publish', 'T', '--match', 'x', '--dry-run'), /reach 2 users/);
    assert.equal((await api.counts('ann')).total, 0);
  });

  test('mark and inbox agree with the API', async () => {
    const { api, text, json } = session();
    const to = { users: ['a/..b'] };
    const ids = await api.publishAll(
      [...'abcde'].map((title, index) => ({ to, title, tags: index > 2 ? ['late'] : [] })),
    );
    const titles = async (...flags) =>
      (await json('inbox', 'a/..b', ...flags)).items.map((item) => item.title).join('');
    assert.equal(await text('mark', 'a/..b', 'read', `${ids[0]}`), '5 total, 4 unread, 4 unseen\n');
    await text('mark', 'a/..b', 'read', '--range', `${ids[2]}-${ids[1]}`);
    await text('mark', 'a/..b', 'unread', `${ids[1]}`);
    assert.equal(await titles('--unread'), 'edb');
    await text('mark', 'a/..b', 'archived', '--all', '--through', `${ids[3]}`, '--tag', 'late');
    assert.equal(await titles('--archived', 'true'), 'd');
    assert.equal(await titles('--oldest-first', '--limit', '2', '--page', '2'), 'ce');
    assert.match(
      await text('inbox', 'a/..b', '--limit', '3', '--page', '2'),
      /read +a\nPage 2 of 2, 4 in all/,
    );
    assert.match(await text('inbox', 'a/..b', '--counts'), /^4 total, 2 unread[^]*late +1 +1 +1\n/);
    assert.match(await text('inbox', 'bob', '--explain', `${ids[0]}`), /^Not visible: /);
  });

  test('no text can drive the terminal', async () => {
    const { api, text, run } = session();
    const title = 'a\u001b[2J\u009b1m\u202e\u0007\r\n\0z';
    const cursor = await api.cursor('ann');
    await api.publish({ to: { everyone: true }, title });
    const asJson = await text('inbox', 'ann', '--json');
    assert.equal(JSON.parse(asJson).items[0].title, title);
    const watched = await text('watch', 'ann', `--cursor=${cursor}`, '--count', '1');
    const refused = (await run('mark', 'ann', title.slice(0, -2), '1')).stderr;
    for (const output of [await text('inbox', 'ann'), asJson, watched, refused]) {
      assert.match(output, /\[2J/);
      assert.doesNotMatch(output.replaceAll('\n', ''), /[\p{Cc}\u202e]/u);
    }
  });

  test('user sets, changes, lists and erases', async () => {
    const { api, text, json } = session();
    const user = 'ann+ż@example.org/?';
    await text(
      'user',
      'set',
      user,
      '--label',
      'a',
      '--label',
      'b',
      '--since',
      '2020-01-01T00:00:00Z',
    );
    await text('user', 'add-label', user, 'c');
    await text('user', 'remove-label', user, 'a');
    await text('user', 'set-mutes', user, 'noise');
    assert.match(await text('user', 'show', user), /2020-01-01T00:00:00.000Z +noise +b, c\n/);
    assert.equal((await json('user', 'set', user, '--since', 'none')).since, undefined);
    await text('user', 'erase', user);
    assert.match(await text('user', 'show', user), /Not registered/);

    await api.post('/v1/users', {
      users: Array.from({ length: 1500 }, (_, i) => ({ id: `u${i}` })),
    });
    const lines = (await text('user', 'list', '--json')).trim().split('\n');
    assert.equal(new Set(lines.map((line) => JSON.parse(line).id)).size, 1500);
  });

  test('token opens one inbox of one tenant, for as long as asked', async () => {
    const { api, text } = session();
    await api.publish({ to: { users: ['ann'] }, title: 'Hers' });
    const token = (await text('token', 'ann', '--ttl', '2d')).trim();
    assert.equal((await shared.server.client(token).counts('ann')).total, 1);
    const { exp } = JSON.parse(Buffer.from(token.split('.')[1], 'base64url'));
    assert.equal(Math.round((exp - Date.now() / 1000) / 3600), 48);
  });

  test('stats covers the store or one tenant', async () => {
    const { api, json } = session();
    await api.publish({ to: { everyone: true }, title: 'One' });
    assert.deepEqual(await json('stats'), { tenant: api.tenant, notifications: 1 });
    assert.match(await succeed(shared.server, ['stats']), /^file_bytes +[1-9]\d+$/m);
    assert.deepEqual(await json('stats', '--tenant', 'new'), { tenant: 'new', notifications: 0 });
  });

  test('a terminal gets a progress bar, which is wiped before the result', async () => {
    const { server } = shared;
    const file = temporaryFile('users.jsonl', '{"id": "ann"}\n'.repeat(1024));
    const env = { PATH: process.env.PATH, BELFRY_BIN, FILE: file };
    const command = '"$BELFRY_BIN" import users "$FILE" --dry-run';
    const shown = await runProgram('script', ['-qec', command, '/dev/null'], { env });
    assert.match(shown, /\[=+\] 100% {2}1024 rows\r.\[KWould import 1024 users/);
    assert.equal((await server.run(['import', 'users', file, '--dry-run'])).stderr, '');
  });

  test('the admin key comes from its variable or a file', async () => {
    const { server } = shared;
    const env = { BELFRY_ADMIN_KEY: 'not-the-key-of-this-server' };
    assertFailed(await server.run(['stats'], { env }), 1, /refused the admin key/);
    const unset = { env: { BELFRY_ADMIN_KEY: undefined } };
    assertFailed(await server.run(['stats'], unset), 1, /set BELFRY_ADMIN_KEY/);
    const file = temporaryFile('key', `${server.adminKey}\n`);
    await succeed(server, ['stats', '--admin-key-file', file], { env });
    const missing = join(temporaryFolder(), 'key');
    assertFailed(await server.run(['stats', '--admin-key-file', missing]), 1, /No such file/);
  });
});
