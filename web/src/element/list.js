// The rows of the inbox, and what stands in for them when there are none.

/** @import {Item} from '../client/types.js' */
/** @import {Context} from './panel.js' */
/** @import {Phrase} from './wording.js' */

import { icon, iconButton } from './controls.js';
import { h } from './dom.js';

const SKELETON_ROWS = 4;

/**
 * The URL if it is relative or http(s), as judged by the parser that would follow it.
 * @param {string | undefined} url
 */
export function safeLink(url) {
  try {
    return url && /^https?:$/.test(new URL(url, 'http://base').protocol) ? url : undefined;
  } catch {
    return undefined;
  }
}

/**
 * The buttons that mark one item or a selection.
 * @param {Context} context
 * @param {Item[]} items
 * @param {boolean[]} readChoices The values of `read` to offer.
 */
export function markButtons({ inbox, words }, items, readChoices) {
  /** @param {import('../client/types.js').Flags} set */
  const marking = (set) => items.length > 0 && (() => inbox.mark(items, set));
  // A double click's second half would land on the next row's button, and nothing undoes this.
  const deleting = (/** @type {MouseEvent} */ event) =>
    event.detail < 2 && inbox.mark(items, { deleted: true });
  const archive = inbox.filter.archived ? 'unarchive' : 'archive';
  return [
    ...readChoices.map((read) =>
      read
        ? iconButton('read', words.say('markRead'), marking({ read }))
        : iconButton('unread', words.say('markUnread'), marking({ read })),
    ),
    iconButton(archive, words.say(archive), marking({ archived: archive === 'archive' })),
    iconButton('delete', words.say('delete'), items.length > 0 && deleting),
  ];
}

/**
 * The title is the row's one link, button or label; it is stretched over the row.
 * @param {Context} context
 * @param {Item} item
 */
function title({ inbox, words, activate }, item) {
  const props = { class: 'title', part: 'title', dir: 'auto', id: `title-${item.id}` };
  const text = [
    !item.read && h('span', { class: 'hidden' }, `${words.say('unread')}: `),
    h('span', { class: 'clamp' }, item.title),
  ];
  if (inbox.selection) {
    return h('label', { ...props, for: `select-${item.id}` }, text);
  }
  const href = safeLink(item.url);
  /** @param {MouseEvent} event */
  const onclick = (event) => event.button < 2 && activate(item, href, event);
  return h(href ? 'a' : 'button', { ...props, href, onclick, onauxclick: onclick }, text);
}

/**
 * Whether some of an item's text is cut off.
 * @param {ShadowRoot} root
 * @param {Item} item
 */
export function isFolded(root, item) {
  const texts = root.getElementById(`title-${item.id}`)?.closest('li')?.querySelectorAll('.clamp');
  return [...(texts ?? [])].some((text) => text.scrollHeight > text.clientHeight + 1);
}

/**
 * It lies above the stretched title, for the sake of its tooltip, and so passes clicks on.
 * @param {Context} context
 * @param {Item} item
 */
function timeOf({ words }, item) {
  const time = new Date(item.time);
  /** @param {MouseEvent} event */
  const onclick = (event) => {
    const control = /** @type {Element} */ (event.target).closest('li')?.querySelector('.title');
    control?.dispatchEvent(new MouseEvent('click', event));
  };
  const props = { part: 'time', datetime: item.time, title: words.moment(time), onclick };
  return h('time', props, words.ago(time));
}

/**
 * @param {Context} context
 * @param {Item} item
 */
function row(context, item) {
  const { inbox, words } = context;
  const isSelected = inbox.selection?.has(item.id);
  const traits = [
    'item',
    !item.read && 'unread',
    isSelected && 'selected',
    inbox.expanded === item.id && 'expanded',
  ];
  const names = traits.filter(Boolean).join(' ');
  const checkbox = {
    type: 'checkbox',
    id: `select-${item.id}`,
    checked: isSelected,
    onchange: () => inbox.select([item], !isSelected),
  };
  const actions = { class: 'actions', role: 'group', 'aria-labelledby': `title-${item.id}` };
  return h(
    'li',
    { key: item.id, class: names, part: names },
    inbox.selection ? h('input', checkbox) : h('span', { class: 'dot', part: 'dot' }),
    h(
      'div',
      { class: 'text' },
      title(context, item),
      item.body && h('p', { class: 'clamp', part: 'body', dir: 'auto' }, item.body),
      h(
        'div',
        { class: 'meta' },
        timeOf(context, item),
        item.tags.map((tag) => h('span', { class: 'tag', part: 'tag' }, words.tag(tag))),
      ),
    ),
    !inbox.selection && h('div', actions, markButtons(context, [item], [!item.read])),
  );
}

/**
 * @param {Context} context
 * @param {'empty' | 'warning'} picture
 * @param {Phrase} phrase
 */
export function placeholder({ words }, picture, phrase) {
  const props = { key: 'placeholder', class: 'placeholder', part: 'placeholder' };
  return h('div', props, icon(picture), words.say(phrase));
}

/** @param {Pick<Context, 'words'>} context */
export function skeleton({ words }) {
  const props = { key: 'skeleton', class: 'skeleton', role: 'img' };
  const rows = Array.from({ length: SKELETON_ROWS }, () => h('div'));
  return h('div', { ...props, 'aria-label': words.say('loading') }, rows);
}

/** @param {Context} context */
export function list(context) {
  const { filter, items, store } = context.inbox;
  const { page, error } = store.state;
  if (items.length) {
    const rows = items.map((item) => row(context, item));
    return h('ul', { part: 'list' }, rows);
  }
  if (page && !page.total) {
    const phrase = filter.archived ? 'emptyArchived' : filter.status ? 'emptyUnread' : 'empty';
    return placeholder(context, 'empty', phrase);
  }
  return error ? placeholder(context, 'warning', 'loadFailed') : skeleton(context);
}
