// What a mark does to items and counts, worked out without the server. Nothing is changed in place.

/** @import {Counts, Item, Mark, Page, PageQuery} from '../client/types.js' */

/**
 * @param {Mark} mark
 * @param {Item} item
 */
function reaches(mark, { id, tags }) {
  if (mark.tags && !mark.tags.some((tag) => tags.includes(tag))) {
    return false;
  }
  if ('ids' in mark) {
    return mark.ids.includes(id);
  }
  const ends = 'range' in mark ? mark.range : [0, mark.through ?? Infinity];
  return id >= Math.min(...ends) && id <= Math.max(...ends);
}

/**
 * The item after the mark, or null if that deletes it.
 * @param {Item} item
 * @param {Mark} mark
 * @returns {Item | null}
 */
export function markItem(item, mark) {
  if (!reaches(mark, item)) {
    return item;
  }
  const { deleted, ...flags } = mark.set;
  return deleted ? null : { ...item, ...flags, ...(flags.read && { seen: true }) };
}

/**
 * @param {Counts} counts
 * @param {string} tag Any text, "constructor" included.
 */
export function tallyOf(counts, tag) {
  return Object.hasOwn(counts.tags, tag) ? counts.tags[tag] : undefined;
}

/**
 * @param {Counts} counts
 * @param {Item | null} item
 * @param {1 | -1} sign
 */
function count(counts, item, sign) {
  if (!item || item.archived) {
    return;
  }
  for (const tally of [counts, ...item.tags.flatMap((tag) => tallyOf(counts, tag) ?? [])]) {
    tally.total = Math.max(0, tally.total + sign);
    tally.unread = Math.max(0, tally.unread + (item.read ? 0 : sign));
    tally.unseen = Math.max(0, tally.unseen + (item.seen ? 0 : sign));
  }
}

/**
 * @param {Item} item
 * @param {PageQuery} query
 */
function staysListed(item, { status = 'all', archived = false }) {
  const shown = { all: true, read: item.read, unread: !item.read, unseen: !item.seen };
  return shown[status] && (archived === 'any' || archived === item.archived);
}

/** @typedef {{counts: Counts | null, query: PageQuery | null, page: Page | null}} View */

/**
 * A guess at the view after a mark, to show until the server answers. It is exact for items on the
 * page, and for reading or seeing everything.
 * @param {View} view
 * @param {Mark} mark
 * @returns {View}
 */
export function markView({ counts: before, query, page }, mark) {
  const counts = structuredClone(before);
  const items = (page?.items ?? []).flatMap((item) => {
    const marked = markItem(item, mark);
    if (counts) {
      count(counts, item, -1);
      count(counts, marked, 1);
    }
    return marked && staysListed(marked, query ?? {}) ? [marked] : [];
  });
  if (counts && 'all' in mark && !mark.tags) {
    for (const tally of [counts, ...Object.values(counts.tags)]) {
      tally.unread = mark.set.read ? 0 : tally.unread;
      tally.unseen = mark.set.read || mark.set.seen ? 0 : tally.unseen;
    }
  }
  return {
    counts,
    query,
    page: page && { ...page, items, total: page.total - page.items.length + items.length },
  };
}
