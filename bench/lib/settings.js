// @ts-check
// The command line, and the sizes and folders that follow from it.
import { join } from 'node:path';
import { parseArgs } from 'node:util';

import { ROOT } from '../../tests/support/server.js';

export const USAGE = `Usage: make bench ARGS="OPTIONS"

  --only NAME     run one section or case, such as peers or peers/publish; repeatable
  --without NAME  leave out a peer, such as mongodb; repeatable
  --quick         the same as --scale 0.02 --seconds 0.1 --samples 3
  --scale X       multiply the size of all data (default 1)
  --seconds X     the length of a sample (default 0.5)
  --samples N     samples for each figure (default 7)
  --seed N        the seed of the generator (default 1)
  --fresh         load the stores anew, as a run without --only does
  --report        measure nothing; write the tables again from the saved results
  --list          name the cases
`;

const { values } = parseArgs({
  options: {
    only: { type: 'string', multiple: true },
    without: { type: 'string', multiple: true },
    quick: { type: 'boolean' },
    scale: { type: 'string' },
    seconds: { type: 'string' },
    samples: { type: 'string' },
    seed: { type: 'string' },
    fresh: { type: 'boolean' },
    report: { type: 'boolean' },
    list: { type: 'boolean' },
    help: { type: 'boolean' },
  },
});

/**
 * @param {"scale" | "seconds" | "samples" | "seed"} name
 * @param {number} fallback
 */
function positive(name, fallback) {
  const value = Number(values[name] ?? fallback);
  if (!(value > 0 && Number.isFinite(value))) {
    throw new Error(`--${name} must be above 0`);
  }
  return value;
}

export const settings = {
  ...values,
  only: values.only ?? [],
  without: values.without ?? [],
  fresh: values.fresh ?? values.only === undefined,
  scale: positive('scale', values.quick ? 0.02 : 1),
  seconds: positive('seconds', values.quick ? 0.1 : 0.5),
  samples: Math.ceil(positive('samples', values.quick ? 3 : 7)),
  seed: Math.ceil(positive('seed', 1)),
};

export const CONNECTIONS = 64;
export const BUILD = join(ROOT, 'build', 'bench');

/** Stores and results of different scales are kept apart. */
export const WORK = join(BUILD, `scale-${settings.scale}`);

/**
 * A full size at the scale of this run.
 * @param {number} size
 */
export function scaled(size, least = 1) {
  return Math.max(least, Math.round(size * settings.scale));
}
