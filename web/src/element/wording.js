// Every word, number and time that the element shows.

const ENGLISH = {
  title: 'Notifications',
  bellUnseen: 'Notifications, {count} new',
  arrived: 'New notification: {title}',
  all: 'All',
  unread: 'Unread',
  archived: 'Archived',
  markRead: 'Mark as read',
  markUnread: 'Mark as unread',
  markAllRead: 'Mark all as read',
  archive: 'Archive',
  unarchive: 'Unarchive',
  delete: 'Delete',
  select: 'Select several',
  selectPage: 'Select all on this page',
  selected: '{count} selected',
  close: 'Close',
  back: 'Back',
  mutes: 'Mute topics',
  mutesHint: 'Topics that you switch off are hidden until you switch them on again.',
  noTopics: 'No topics yet',
  pages: 'Pages',
  page: 'Page {count}',
  previousPage: 'Previous page',
  nextPage: 'Next page',
  jump: 'Go to page',
  jumpHint: 'Go to',
  loading: 'Loading…',
  empty: 'No notifications yet',
  emptyUnread: 'You’re all caught up',
  emptyArchived: 'Nothing archived',
  offline: 'Offline. Reconnecting…',
  unauthorized: 'Your session has ended. Reload the page.',
  loadFailed: 'Notifications could not be loaded.',
  saveFailed: 'That change could not be saved.',
  retry: 'Retry',
};

/** @typedef {keyof typeof ENGLISH} Phrase */
/** @typedef {{count?: number, title?: string}} Values */

/**
 * Replacements for any of the phrases, and in `tags` a name to show for each tag. A phrase may be a
 * function, for languages with plurals.
 * @typedef {Partial<Record<Phrase, string | ((values: Values) => string)>>
 *   & {tags?: Record<string, string>}} Strings
 */

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
const DAY_MS = 24 * HOUR_MS;
// Past this, a date says more than a number of days.
const RELATIVE_MAX_MS = 30 * DAY_MS;

/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const UNITS = [
  ['day', DAY_MS],
  ['hour', HOUR_MS],
  ['minute', MINUTE_MS],
];

/** @param {string} language A malformed one, such as "", selects the browser's. */
function localesFor(language) {
  try {
    return Intl.getCanonicalLocales(language.replace('_', '-'));
  } catch {
    return [...navigator.languages];
  }
}

/**
 * @param {Strings} strings
 * @param {string} language
 */
export function wording(strings, language) {
  const locales = localesFor(language);
  const number = new Intl.NumberFormat(locales).format;
  const date = new Intl.DateTimeFormat(locales, { dateStyle: 'medium' }).format;
  const moment = new Intl.DateTimeFormat(locales, { dateStyle: 'full', timeStyle: 'short' }).format;
  const relative = new Intl.RelativeTimeFormat(locales);
  const now = new Intl.RelativeTimeFormat(locales, { numeric: 'auto' }).format(0, 'second');
  const tagNames = new Map(Object.entries(strings.tags ?? {}));
  return {
    number,
    moment,

    /** @param {string} tag */
    tag: (tag) => tagNames.get(tag) ?? tag,

    /**
     * @param {Phrase} name
     * @param {Values} [values]
     */
    say(name, values = {}) {
      const phrase = strings[name] ?? ENGLISH[name];
      const { count = 0, title = '' } = values;
      return typeof phrase === 'function'
        ? phrase(values)
        : phrase.replace(/{count}|{title}/g, (hole) =>
            hole === '{count}' ? number(count) : title,
          );
    },

    /** @param {Date} time */
    ago(time) {
      const offsetMs = time.getTime() - Date.now();
      if (Math.abs(offsetMs) > RELATIVE_MAX_MS) {
        return date(time);
      }
      const unit = UNITS.find(([, unitMs]) => Math.abs(offsetMs) >= unitMs);
      return unit ? relative.format(Math.trunc(offsetMs / unit[1]), unit[0]) : now;
    },
  };
}

/** @typedef {ReturnType<typeof wording>} Wording */
