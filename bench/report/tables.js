// @ts-check
// Results as Markdown, padded so that it reads well in a terminal too.

/**
 * @typedef {import("./results.js").Result} Result
 * @typedef {import("./results.js").Quantity} Quantity
 * @typedef {Record<string, import("./results.js").Cell>} Line
 */

const digits = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 }).format;

/**
 * @param {number} value
 * @param {string[]} units each a thousand of the one before
 */
function inUnits(value, units) {
  const step = Math.min(Math.floor(Math.log10(Math.max(1, Math.abs(value))) / 3), units.length - 1);
  return `${digits(value / 1000 ** step)} ${units[step]}`;
}

/** @type {Record<Quantity["unit"], (value: number) => string>} */
const FORMATS = {
  us: (value) => inUnits(value, ['µs', 'ms', 's']),
  bytes: (value) => inUnits(value, ['B', 'kB', 'MB', 'GB']),
  rate: digits,
  ratio: (value) => `${digits(value)}x`,
  share: (value) => `${(value * 100).toFixed(1)}%`,
  count: (value) => value.toLocaleString('en', { maximumFractionDigits: 0 }),
};

/** @param {import("./results.js").Cell} cell */
export const format = (cell) => (typeof cell === 'string' ? cell : FORMATS[cell.unit](cell.value));

/**
 * @param {string} caption
 * @param {Line[]} lines
 */
function table(caption, lines) {
  const columns = [...new Set(lines.flatMap(Object.keys))].map((heading) => {
    const texts = [heading, ...lines.map((line) => format(line[heading] ?? ''))];
    const width = Math.max(3, ...texts.map((text) => text.length));
    const numeric = lines.some((line) => typeof line[heading] === 'object');
    const [head, ...body] = texts.map((text) =>
      numeric ? text.padStart(width) : text.padEnd(width),
    );
    return [head, (numeric ? ':' : '').padStart(width, '-'), ...body];
  });
  const rows = columns[0].map(
    (_, row) => `| ${columns.map((column) => column[row]).join(' | ')} |`,
  );
  return `**${caption}**\n\n${rows.join('\n')}`;
}

/** @param {Result[]} results */
function figureTables(results) {
  /** @type {Map<string, Map<string, Line>>} */
  const tables = new Map();
  for (const { table: caption, labels, cells } of results.flatMap(({ rows }) => rows)) {
    const lines = tables.get(caption) ?? new Map();
    const key = JSON.stringify(labels);
    tables.set(caption, lines.set(key, { ...labels, ...lines.get(key), ...cells }));
  }
  return [...tables].map(([caption, lines]) => table(caption, [...lines.values()]));
}

/** @param {Result[]} results */
export function targetTables(results) {
  const lines = results.flatMap(({ name, targets }) =>
    targets.map(({ claim, measured, sense, bound, met }) => ({
      Case: name,
      What: claim,
      Measured: measured,
      Target: `${sense} ${format({ ...measured, value: bound })}`,
      Verdict: met ? 'met' : '**missed**',
    })),
  );
  return lines.length > 0 ? [table('Targets', lines)] : [];
}

/** @param {Result[]} results */
export function markdown(results) {
  const notes = new Set(results.flatMap((result) => result.notes));
  return [...figureTables(results), ...targetTables(results), ...notes].join('\n\n');
}
