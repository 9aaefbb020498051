// A store of each format that was ever released must give the answers that it gave then.

import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { endianness } from 'node:os';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';

import { temporaryFolder } from '../support/process.js';
import { serverFor, startProcess } from '../support/server.js';
import { assertExchanges } from './formats/scenario.js';
import { assertSound, dataFile, logFile } from './helpers.js';

const FOLDER = new URL('formats/', import.meta.url);
const read = (name) => readFileSync(new URL(name, FOLDER));
const skip = !(endianness() === 'LE' && /64/.test(process.arch)) && 'not 64-bit little-endian';

for (const format of readdirSync(FOLDER).flatMap((name) => name.match(/^\d+(?=\.json)/) ?? [])) {
  test(`a store of format ${format} opens whole`, { skip }, async (t) => {
    const directory = temporaryFolder();
    writeFileSync(dataFile(directory), gunzipSync(read(`${format}.mdb.gz`)));
    writeFileSync(logFile(directory), gunzipSync(read(`${format}.wal.gz`)));
    await assertSound(directory);
    const server = await serverFor(t, { directory }, startProcess);
    await assertExchanges(server.admin, read(`${format}.json`));
    await server.halt();
    await assertSound(directory);
  });
}
