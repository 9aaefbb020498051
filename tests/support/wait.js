// Waiting for conditions, with limits generous enough for a loaded machine.

import { setTimeout as sleep } from 'node:timers/promises';

export { sleep };

const PATIENCE_MS = 60_000;

/** The outcome of `promise`, or an error that says `what` did not happen. */
export function within(promise, what, limitMs = PATIENCE_MS) {
  let timer;
  const late = new Promise((_, reject) => {
    timer = setTimeout(() => reject(new Error(`timed out waiting for ${what}`)), limitMs);
  });
  return Promise.race([promise, late]).finally(() => clearTimeout(timer));
}

/** Calls `probe` until it gives something true, and returns that. */
export async function until(probe, what, limitMs = PATIENCE_MS) {
  const deadline = Date.now() + limitMs;
  for (let pauseMs = 2; Date.now() < deadline; pauseMs = Math.min(2 * pauseMs, 100)) {
    const result = await probe();
    if (result) {
      return result;
    }
    await sleep(pauseMs);
  }
  throw new Error(`timed out waiting for ${what}`);
}
