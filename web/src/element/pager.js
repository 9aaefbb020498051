// Numbered pages, and a box to jump to any of them.

/** @import {Context} from './panel.js' */

import { iconButton } from './controls.js';
import { h } from './dom.js';

/**
 * The first and last pages, and three around the current one.
 * @param {number} current
 * @param {number} pages
 */
function pagesToOffer(current, pages) {
  const middle = Math.max(2, Math.min(current, pages - 1));
  const offered = new Set([1, middle - 1, middle, middle + 1, pages]);
  return [...offered].filter((page) => page <= pages);
}

/**
 * @param {Context} context
 * @param {number} pages
 */
function jump({ inbox, words }, pages) {
  /** @param {SubmitEvent & {target: HTMLFormElement}} event */
  const onsubmit = (event) => {
    event.preventDefault();
    const wanted = Number(new FormData(event.target).get('page'));
    event.target.reset();
    if (wanted) {
      inbox.turnTo(Math.max(1, Math.min(pages, Math.trunc(wanted))));
    }
  };
  const names = { 'aria-label': words.say('jump'), placeholder: words.say('jumpHint') };
  const input = h('input', { name: 'page', type: 'number', enterkeyhint: 'go', ...names });
  return h('form', { key: 'jump', onsubmit, novalidate: true }, input);
}

/** @param {Context} context */
export function pager(context) {
  const { inbox, words } = context;
  const current = inbox.store.state.query?.page ?? 1;
  const { pages } = inbox;
  if (pages < 2) {
    return null;
  }
  /** @param {number} page */
  const turning = (page) => page >= 1 && page <= pages && (() => inbox.turnTo(page));
  const numbers = pagesToOffer(current, pages).flatMap((page, index, offered) => [
    page > offered[index - 1] + 1 && h('span', { 'aria-hidden': 'true' }, '…'),
    h(
      'button',
      {
        key: page,
        class: pages < 100 || [1, current, pages].includes(page) ? 'number' : 'number spare',
        'aria-label': words.say('page', { count: page }),
        'aria-current': page === current && 'page',
        onclick: turning(page),
      },
      words.number(page),
    ),
  ]);
  return h(
    'div',
    { class: 'pager', part: 'pager', role: 'group', 'aria-label': words.say('pages') },
    iconButton('previous', words.say('previousPage'), turning(current - 1)),
    numbers,
    iconButton('next', words.say('nextPage'), turning(current + 1), { key: 'next' }),
    jump(context, pages),
  );
}
