// @ts-check
// Stopping servers and removing files, in reverse order, however a case ends.
import { removeFolder, temporaryFolder } from '../../tests/support/process.js';

/** @type {Array<() => unknown>} */
const deferred = [];

/**
 * Runs `action` when the innermost `scoped` call ends.
 * @param {() => unknown} action
 */
export function defer(action) {
  deferred.push(action);
}

/** @param {number} depth */
async function unwind(depth) {
  while (deferred.length > depth) {
    await Promise.resolve()
      .then(deferred.pop())
      .catch((error) => console.error(`While cleaning up: ${error}`));
  }
}

/**
 * @template T
 * @param {() => Promise<T>} work
 */
export async function scoped(work) {
  const depth = deferred.length;
  try {
    return await work();
  } finally {
    await unwind(depth);
  }
}

/** An empty folder for this scope. Every system keeps its data in one, so all use the same disk. */
export function scratch() {
  const folder = temporaryFolder();
  defer(() => removeFolder(folder));
  return folder;
}
