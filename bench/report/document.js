// @ts-check
// Writes the saved results between the markers of the performance page.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { ROOT } from '../../tests/support/server.js';
import { WORK, settings } from '../lib/settings.js';
import { chart } from './chart.js';
import { savedResult } from './results.js';
import { markdown } from './tables.js';

/** @typedef {import("./results.js").Result} Result */

const PAGE = 'performance.md';
const CHART = 'performance.svg';
const CHARTED_SECTION = 'peers';

/**
 * @param {string} section
 * @param {Result[]} results
 */
function sectionText(section, results) {
  const conditions = [...new Set(results.map((result) => result.conditions))].join(' and ');
  return [
    `\`make bench ARGS="--only ${section}"\`: ${conditions}.`,
    ...(section === CHARTED_SECTION ? [`![Belfry beside its peers](${CHART})`] : []),
    markdown(results),
  ].join('\n\n');
}

/**
 * Only a run at full scale changes docs/, and only the sections whose every case has a result.
 * Any other run writes a copy under build/. Returns the page's path.
 * @param {Record<string, import("./results.js").Case[]>} sections
 */
export function writeDocument(sections) {
  const published = settings.scale === 1;
  const folder = published ? join(ROOT, 'docs') : WORK;
  mkdirSync(folder, { recursive: true });
  let page = readFileSync(join(ROOT, 'docs', PAGE), 'utf8');
  for (const [section, cases] of Object.entries(sections)) {
    const results = cases.flatMap(({ name }) => savedResult(`${section}/${name}`) ?? []);
    if (results.length < cases.length && published) {
      continue;
    }
    const between = new RegExp(`(<!-- bench:${section} -->).*?(<!-- /bench:${section} -->)`, 's');
    if (!between.test(page)) {
      throw new Error(`docs/${PAGE} has no markers for ${section}`);
    }
    const text = results.length > 0 ? sectionText(section, results) : 'Not run at this scale.';
    page = page.replace(between, (_, open, close) => `${open}\n\n${text}\n\n${close}`);
    if (section === CHARTED_SECTION) {
      writeFileSync(join(folder, CHART), chart(results.flatMap(({ rows }) => rows)));
    }
  }
  writeFileSync(join(folder, PAGE), page);
  return join(folder, PAGE);
}
