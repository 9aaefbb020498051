// @ts-check
// What a case found, and the JSON file that keeps its latest result.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { cpus, totalmem } from 'node:os';
import { dirname, join } from 'node:path';

import { BELFRY_BIN } from '../../tests/support/server.js';
import { WORK, settings } from '../lib/settings.js';

/**
 * @typedef {{value: number, unit: "us" | "bytes" | "rate" | "ratio" | "share" | "count"}} Quantity
 * @typedef {Quantity | string} Cell
 *
 * @typedef {object} Row Rows of one table with equal labels are shown as one.
 * @property {string} table its caption
 * @property {Record<string, string>} labels
 * @property {Record<string, Cell>} cells
 *
 * @typedef {object} Target
 * @property {string} claim
 * @property {Quantity} measured
 * @property {"at least" | "at most"} sense
 * @property {number} bound
 * @property {boolean} met
 *
 * @typedef {{name: string, run: (result: Result) => Promise<void>}} Case
 */

/** @type {(unit: Quantity["unit"]) => (value: number) => Quantity} */
const quantity = (unit) => (value) => ({ value, unit });

export const micros = quantity('us');
export const bytes = quantity('bytes');
export const perSecond = quantity('rate');
export const ratio = quantity('ratio');
export const share = quantity('share');
export const count = quantity('count');
export const seconds = (/** @type {number} */ value) => micros(value * 1e6);

/**
 * The usual columns.
 * @param {import("../lib/driver.js").Figure} figure
 */
export function figureCells({ rate, spread, p50, p99, cpu, clientCpu }) {
  return {
    'A second': perSecond(rate),
    '±': share(spread),
    p50: micros(p50),
    p99: micros(p99),
    'Server CPU': micros(cpu),
    'Client CPU': micros(clientCpu),
  };
}

function conditions() {
  const version = execFileSync(BELFRY_BIN, ['--version'], { encoding: 'utf8' }).trim();
  const memory = `${Math.round(totalmem() / 2 ** 30)} GiB of memory`;
  const samples = `${settings.samples} samples of ${settings.seconds} s`;
  const data = `scale ${settings.scale}, seed ${settings.seed}`;
  return `${version}; ${cpus().length} cores of ${cpus()[0].model}, ${memory}; ${samples}, ${data}`;
}

/** @param {string} name */
const pathOf = (name) => join(WORK, 'results', `${name}.json`);

export class Result {
  /** @type {Row[]} */
  rows = [];
  /** @type {Target[]} */
  targets = [];
  /** @type {string[]} */
  notes = [];
  conditions = '';
  taken = '';

  /** @param {string} name */
  constructor(name) {
    this.name = name;
  }

  /**
   * @param {string} table
   * @param {Row["labels"]} labels
   * @param {Row["cells"]} cells
   */
  row(table, labels, cells) {
    this.rows.push({ table, labels, cells });
  }

  /** @type {(claim: string, measured: Quantity, bound: number) => void} */
  atLeast(claim, measured, bound) {
    this.targets.push({ claim, measured, sense: 'at least', bound, met: measured.value >= bound });
  }

  /** @type {(claim: string, measured: Quantity, bound: number) => void} */
  atMost(claim, measured, bound) {
    this.targets.push({ claim, measured, sense: 'at most', bound, met: measured.value <= bound });
  }

  save() {
    this.conditions = conditions();
    this.taken = new Date().toISOString();
    mkdirSync(dirname(pathOf(this.name)), { recursive: true });
    writeFileSync(pathOf(this.name), JSON.stringify(this, undefined, 1));
  }
}

/**
 * @param {string} name of a case
 * @returns {Result | undefined}
 */
export function savedResult(name) {
  return existsSync(pathOf(name)) ? JSON.parse(readFileSync(pathOf(name), 'utf8')) : undefined;
}
