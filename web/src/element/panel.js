// The inside of the panel: a header, tabs, notices, and the list or the mutes.

/** @import {Item} from '../client/types.js' */
/** @import {Controller, Filter} from './controller.js' */
/** @import {Wording} from './wording.js' */

import { tallyOf } from '../live/marks.js';
import { icon, iconButton } from './controls.js';
import { h } from './dom.js';
import { list, markButtons, placeholder } from './list.js';
import { pager } from './pager.js';

const AUTOMATIC_TABS_MAX = 12;

/**
 * @typedef {object} Context
 * @property {Controller} inbox
 * @property {Wording} words
 * @property {string[] | undefined} tags Those that get a tab; by default, those in the inbox.
 * @property {(item: Item, link: string | undefined, event: MouseEvent) => void} activate
 */

/** @param {Filter} filter */
const keyOf = (filter) => JSON.stringify(filter);

/** @param {Context} context */
const tagsInUse = ({ inbox }) => Object.keys(inbox.store.state.counts?.tags ?? {}).sort();

/** @param {Context} context */
function unreadInTab({ inbox }, { tag, archived } = inbox.filter) {
  const { counts } = inbox.store.state;
  return counts && !archived ? ((tag ? tallyOf(counts, tag) : counts)?.unread ?? 0) : 0;
}

/** @param {Context} context */
function header(context) {
  const { inbox, words } = context;
  const { selection, selected, items, muted } = inbox;
  /** @param {string} text */
  const heading = (text) => h('h2', { part: 'heading' }, text);
  const props = { class: 'header', part: 'header' };

  if (muted) {
    const back = iconButton('previous', words.say('back'), () => inbox.set({ muted: null }));
    return h('div', { ...props, key: 'mutes' }, back, heading(words.say('mutes')));
  }
  if (selection) {
    const isAll = selected.length > 0 && selected.length === items.length;
    return h(
      'div',
      { ...props, key: 'selection' },
      h('input', {
        type: 'checkbox',
        'aria-label': words.say('selectPage'),
        checked: isAll,
        indeterminate: selected.length > 0 && !isAll,
        onchange: () => inbox.select(items, !isAll),
      }),
      heading(words.say('selected', { count: selected.length })),
      markButtons(context, selected, [true, false]),
      iconButton('close', words.say('close'), () => inbox.set({ selection: null })),
    );
  }
  const canMarkAll = !!inbox.store.state.page && unreadInTab(context) > 0;
  const select = () => inbox.set({ selection: new Set(), expanded: 0 });
  return h(
    'div',
    props,
    heading(words.say('title')),
    iconButton('readAll', words.say('markAllRead'), canMarkAll && (() => inbox.markAllRead())),
    iconButton('select', words.say('select'), items.length > 0 && select),
    iconButton('mutes', words.say('mutes'), () => inbox.showMutes()),
  );
}

/** @param {Context} context */
function tabs(context) {
  const { inbox, words } = context;
  const offered = context.tags ?? tagsInUse(context).slice(0, AUTOMATIC_TABS_MAX);
  const tags = new Set([...offered, ...(inbox.filter.tag ? [inbox.filter.tag] : [])]);

  /** @type {(label: string, filter: Filter, count?: number) => ReturnType<typeof h>} */
  const tab = (label, filter, count = unreadInTab(context, filter)) => {
    const isCurrent = keyOf(filter) === keyOf(inbox.filter);
    const props = {
      key: keyOf(filter),
      id: isCurrent && 'tab',
      role: 'tab',
      part: isCurrent ? 'tab current' : 'tab',
      'aria-selected': `${isCurrent}`,
      tabindex: isCurrent ? 0 : -1,
      onclick: () => inbox.turnTo(1, filter),
    };
    const badge = count > 0 && h('span', { class: 'count', part: 'count' }, words.number(count));
    return h('button', props, label, ' ', badge);
  };
  return h(
    'div',
    { role: 'tablist', part: 'tabs' },
    tab(words.say('all'), {}, 0),
    tab(words.say('unread'), { status: 'unread' }),
    [...tags].map((tag) => tab(words.tag(tag), { tag })),
    tab(words.say('archived'), { archived: true }),
  );
}

/** @param {Context} context */
function notice({ inbox, words }) {
  const { error, page } = inbox.store.state;
  const { status } = inbox;
  const isDown = status === 'offline' || status === 'unauthorized';
  const phrase = inbox.saveFailed ? 'saveFailed' : isDown ? status : error && page && 'loadFailed';
  const retry = { class: 'retry', onclick: () => inbox.store.reconnect() };
  const button = inbox.saveFailed
    ? iconButton('close', words.say('close'), () => inbox.set({ saveFailed: false }))
    : h('button', retry, words.say('retry'));
  const props = { class: 'notice', part: 'notice' };
  return h(
    'div',
    { role: 'status' },
    phrase && h('div', props, icon('warning'), h('span', {}, words.say(phrase)), button),
  );
}

/**
 * @param {Context} context
 * @param {string[]} muted
 */
function mutes(context, muted) {
  const { inbox, words } = context;
  [...(context.tags ?? []), ...tagsInUse(context), ...muted].forEach((tag) =>
    inbox.topics.add(tag),
  );
  const switches = [...inbox.topics].sort().map((tag) => {
    const checked = !muted.includes(tag);
    const onchange = () => inbox.mute(tag, checked);
    const input = h('input', { type: 'checkbox', role: 'switch', checked, onchange });
    return h('label', { key: tag, class: 'topic', part: 'topic' }, words.tag(tag), input);
  });
  return h(
    'div',
    { key: 'topics', class: 'content' },
    h('p', { class: 'hint' }, words.say('mutesHint')),
    switches.length ? switches : placeholder(context, 'empty', 'noTopics'),
  );
}

/** @param {Context} context */
export function panel(context) {
  const { muted, store } = context.inbox;
  if (muted) {
    return [header(context), null, notice(context), mutes(context, muted)];
  }
  // A new node for each page, which therefore starts scrolled to its top.
  const key = JSON.stringify(store.state.query);
  const content = { key, class: 'content', role: 'tabpanel', 'aria-labelledby': 'tab' };
  return [
    header(context),
    tabs(context),
    notice(context),
    h('div', content, list(context)),
    pager(context),
  ];
}
