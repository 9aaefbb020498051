// @ts-check
/**
 * @template T
 * @param {number} count
 * @param {(index: number) => T} make
 */
export function times(count, make) {
  return Array.from({ length: count }, (_, index) => make(index));
}

/**
 * The first items, without asking for more.
 * @template T
 * @param {Iterable<T>} items
 * @param {number} count at least 1
 */
export function take(items, count) {
  const taken = [];
  for (const item of items) {
    if (taken.push(item) === count) {
      break;
    }
  }
  return taken;
}

/**
 * @template T
 * @param {Iterable<T>} items
 * @param {number} size
 */
export function* chunks(items, size) {
  /** @type {T[]} */
  let chunk = [];
  for (const item of items) {
    if (chunk.push(item) === size) {
      yield chunk;
      chunk = [];
    }
  }
  if (chunk.length > 0) {
    yield chunk;
  }
}

/**
 * @template T
 * @param {number} first
 * @param {number} last inclusive
 * @param {(number: number) => T} make
 */
export function* each(first, last, make) {
  for (let number = first; number <= last; number++) {
    yield make(number);
  }
}

/** @param {number[]} numbers */
export function median(numbers) {
  const sorted = [...numbers].sort((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}
