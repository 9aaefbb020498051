// @ts-check
// Runs the benchmark. docs/performance.md explains its method and holds its results.
//
// A section is a list of cases. To add one, name it here and give it a pair of markers in that page.
import { flushDisk } from './lib/programs.js';
import { scoped } from './lib/scope.js';
import { USAGE, settings } from './lib/settings.js';
import { writeDocument } from './report/document.js';
import { Result } from './report/results.js';
import { markdown, targetTables } from './report/tables.js';
import { cluster } from './sections/cluster.js';
import { costs, large } from './sections/costs.js';
import { peers } from './sections/peers.js';
import { sync } from './sections/sync.js';
import { wide } from './sections/wide.js';

/** @typedef {import("./report/results.js").Case} Case */

/** @type {Record<string, Case[]>} */
const SECTIONS = { peers, sync, costs, wide, large, cluster };

const CASES = Object.entries(SECTIONS).flatMap(([section, cases]) =>
  cases.map(({ name, run }) => ({ name: `${section}/${name}`, run })),
);

function chosenCases() {
  if (settings.only.length === 0) {
    return CASES;
  }
  return settings.only.flatMap((wanted) => {
    const matching = CASES.filter(({ name }) => `${name}/`.startsWith(`${wanted}/`));
    if (matching.length === 0) {
      throw new Error(`No case is called ${wanted}; --list names them`);
    }
    return matching;
  });
}

/** @param {number} startMs */
const since = (startMs) => `${Math.round((performance.now() - startMs) / 1000)} s`;

/**
 * A case that fails keeps its earlier result, and does not stop the others.
 * @param {Case} chosen
 */
async function runCase({ name, run }) {
  console.log(`\n## ${name}\n`);
  const result = new Result(name);
  const startMs = performance.now();
  try {
    await flushDisk();
    await scoped(() => run(result));
    result.save();
    console.log(`${markdown([result])}\n\n${name} took ${since(startMs)}.`);
    return result;
  } catch (error) {
    console.error(`${name} failed after ${since(startMs)}:`, error);
    return undefined;
  }
}

/** @param {Case[]} cases */
async function runAll(cases) {
  const results = [];
  const failed = [];
  for (const chosen of cases) {
    const result = await runCase(chosen);
    if (result) {
      results.push(result);
    } else {
      failed.push(chosen.name);
    }
  }
  if (cases.length > 1) {
    console.log(`\n## In all: ${since(0)}\n\n${targetTables(results)}`);
  }
  if (settings.scale !== 1) {
    console.log('\nThe targets are meant for scale 1.');
  }
  if (failed.length > 0) {
    console.error(`\nFailed: ${failed.join(', ')}`);
    process.exitCode = 1;
  }
}

if (settings.help) {
  console.log(USAGE);
} else if (settings.list) {
  console.log(CASES.map(({ name }) => name).join('\n'));
} else {
  if (!settings.report) {
    await runAll(chosenCases());
  }
  console.log(`\nTables are in ${writeDocument(SECTIONS)}`);
}
