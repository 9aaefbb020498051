// @ts-check
// The comparison with the peers, as an SVG bar chart.
import { format } from './tables.js';

/** @typedef {{system: string, rate: import("./results.js").Quantity}} Bar */

const WIDTH = 760;
const MARGIN = 16;
const LABEL_WIDTH = 170;
const BAR_WIDTH = 500;
const LINE_HEIGHT = 18;

const STYLE = `
  text { font: 12px system-ui, sans-serif; fill: #1f2328 }
  .heading { font-weight: 600 }
  .paper { fill: #fff } .peer { fill: #9aa4af } .belfry { fill: #0b62d6 }
  @media (prefers-color-scheme: dark) {
    text { fill: #e6edf3 }
    .paper { fill: #0d1117 } .peer { fill: #59636e } .belfry { fill: #4493f8 }
  }`;

/**
 * @param {Bar} bar
 * @param {number} fastest
 */
function drawBar({ system, rate }, fastest) {
  const width = Math.max(1, Math.round((BAR_WIDTH * rate.value) / fastest));
  const kind = system.startsWith('Belfry') ? 'belfry' : 'peer';
  return (
    `<text x="${LABEL_WIDTH - 8}" text-anchor="end">${system}</text>` +
    `<rect class="${kind}" x="${LABEL_WIDTH}" y="-11" width="${width}" height="14" rx="2"/>` +
    `<text x="${LABEL_WIDTH + width + 6}">${format(rate)}</text>`
  );
}

/**
 * A group of bars for each operation that has a peer, scaled to its fastest system.
 * @param {import("./results.js").Row[]} rows
 */
export function chart(rows) {
  /** @type {Map<string, Bar[]>} */
  const groups = new Map();
  for (const { labels, cells } of rows) {
    const rate = cells['A second'];
    if (labels.System && typeof rate === 'object') {
      const bar = { system: labels.System, rate };
      groups.set(labels.Operation, [...(groups.get(labels.Operation) ?? []), bar]);
    }
  }
  const title = 'Operations a second. Longer is faster; each group has its own scale.';
  const lines = [`<text>${title}</text>`];
  for (const [operation, bars] of [...groups].filter(([, some]) => some.length > 1)) {
    const fastest = Math.max(...bars.map(({ rate }) => rate.value));
    lines.push('', `<text class="heading">${operation}</text>`);
    lines.push(...bars.map((bar) => drawBar(bar, fastest)));
  }
  const height = lines.length * LINE_HEIGHT + 2 * MARGIN;
  const placed = lines.flatMap((line, index) =>
    line
      ? `<g transform="translate(${MARGIN} ${MARGIN + 12 + index * LINE_HEIGHT})">${line}</g>`
      : [],
  );
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" role="img">
<title>${title}</title>
<style>${STYLE}</style>
<rect class="paper" width="100%" height="100%"/>
${placed.join('\n')}
</svg>
`;
}
