// Icons, and the buttons made of them.

import { h } from './dom.js';

const BELL = 'M4.5 17h15l-2-3v-4a5.5 5.5 0 0 0-11 0v4zM10 20.5h4';
const BOX = 'M3.5 5h17v4h-17zM5 9v10h14V9';

// Strokes on a grid of 24 by 24.
const PATHS = {
  bell: BELL,
  mutes: `${BELL}M4 3.5l16 17`,
  read: 'M5 12.5l4.5 4.5L19 7.5',
  readAll: 'M2.5 12.5L7 17l9-10M12.5 16.5l.5.5 9-10',
  unread: 'M3.5 6h17v12h-17zM4 7l8 6 8-6',
  archive: `${BOX}M10 13h4`,
  unarchive: `${BOX}M12 16.5V12M10 14l2-2 2 2`,
  delete: 'M4 7h16M9.5 7V4h5v3M6 7l1 13h10l1-13M10 11v5M14 11v5',
  select: 'M3.5 7l2 2L9 5M3.5 17l2 2L9 15M13 7h7.5M13 17h7.5',
  close: 'M6 6l12 12M18 6L6 18',
  previous: 'M14.5 6l-6 6 6 6',
  next: 'M9.5 6l6 6-6 6',
  empty: 'M3.5 13L6 5h12l2.5 8v6h-17zM3.5 13H9l1 2.5h4l1-2.5h5.5',
  warning: 'M12 4l9 15.5H3zM12 10v4M12 16.8v.1',
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  const props = { class: name, viewBox: '0 0 24 24', 'aria-hidden': 'true' };
  return h('svg', props, h('path', { d: PATHS[name] }));
}

/**
 * A button without `onclick` is disabled, but keeps the focus if it has it.
 * @param {IconName} name
 * @param {string} label
 * @param {((event: MouseEvent) => unknown) | false | undefined} onclick
 * @param {Record<string, unknown>} [props]
 */
export function iconButton(name, label, onclick, props) {
  const state = { onclick: onclick || null, 'aria-disabled': !onclick && 'true' };
  const names = { title: label, 'aria-label': label };
  return h('button', { class: 'icon', part: 'button', ...names, ...state, ...props }, icon(name));
}
