// node tests/reliability/formats/make.js N keeps a store of the present format as N.mdb.gz and
// N.wal.gz, and what it answers as N.json. Run it once for each new format; never make an old one
// again.

import { readFileSync, writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';

import { startProcess } from '../../support/server.js';
import { dataFile, logFile } from '../helpers.js';
import { fill, recordExchanges } from './scenario.js';

const output = (ending) => new URL(`${process.argv[2]}.${ending}`, import.meta.url);
const server = await startProcess({ flags: ['--change-log', '2'] });
const cursors = await fill(server);
await server.kill();
for (const [ending, file] of Object.entries({ 'mdb.gz': dataFile, 'wal.gz': logFile })) {
  writeFileSync(output(ending), gzipSync(readFileSync(file(server.directory))), { flag: 'wx' });
}

await server.start();
writeFileSync(output('json'), await recordExchanges(server.admin, cursors));
await server.stop();
