// node tests/cluster/formats/make.js N stores a cluster database of the format that BELFRY_BIN
// writes as N.sql.gz, and its responses as N.json. Run it once for each released format.

import { writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';

import { names, note, notes } from '../../http/helpers.js';
import { fill, recordExchanges } from '../../reliability/formats/scenario.js';
import { newDatabase, startNode } from '../../support/cluster.js';
import { runProgram } from '../../support/process.js';
import { until } from '../../support/wait.js';
import { EAGER, publishSql, untilDrained, valueOf } from '../helpers.js';

const getOutputUrl = (suffix) => new URL(`${process.argv[2]}.${suffix}`, import.meta.url);
const database = await newDatabase();
const node = await startNode(database.url, { flags: ['--change-log', '2', ...EAGER.flags] });

const hasSnapshot = async () =>
  (await valueOf(database, 'SELECT max(position) > 0 FROM belfry.snapshots')) === 't';
const cursors = await fill(node, () => until(hasSnapshot, 'a snapshot'));

// Format 1 accepted any number of recipients in one request. A later release must replay that.
const large = node.admin.inTenant('large');
await large.post('/v1/users', { users: names(2001, 'user-').map((id) => ({ id })) });
await large.request('POST', '/v1/notifications/batch', {
  body: { notifications: notes(1000, () => ({ to: { everyone: true, freeze: true } })) },
});

// The outbox has a published row, a reject of each kind, and then a row that is still waiting.
const publishInSql = (fields) => database.query(publishSql(note(fields), 'outbox'));
for (const title of ['Published', 'In conflict', '']) {
  await publishInSql({ title, key: 'k' });
}
await untilDrained(database);
await node.admin.counts('ann');
await node.halt();
await publishInSql({ title: 'Waiting' });

const dump = await runProgram('pg_dump', ['--no-owner', '--schema=belfry', database.url]);
writeFileSync(getOutputUrl('sql.gz'), gzipSync(dump), { flag: 'wx' });
await node.start();
await untilDrained(database);
writeFileSync(getOutputUrl('json'), await recordExchanges(node.admin, cursors));
await node.stop();
await database.stop();
