// Moving the focus: by the arrow keys, and when the control that held it goes away.

const ROW_CONTROL = 'li input, a.title, button.title';

/** @type {(root: ParentNode, selector: string) => HTMLElement[]} */
const findAll = (root, selector) =>
  /** @type {HTMLElement[]} */ ([...root.querySelectorAll(selector)]);

/**
 * @param {ShadowRoot} root
 * @param {Element | null} element
 * @returns {number} The index of the row that holds it, or -1.
 */
const rowOf = (root, element) => findAll(root, 'li').findIndex((row) => row.contains(element));

/**
 * Left and right move through the tabs; up and down through the rows.
 * @param {ShadowRoot} root
 * @param {KeyboardEvent} event
 */
export function moveFocus(root, event) {
  const target = /** @type {HTMLElement} */ (event.target);
  const inTabs = target.matches('[role=tab]');
  const controls = findAll(root, inTabs ? '[role=tab]' : ROW_CONTROL);
  const index = inTabs ? controls.indexOf(target) : rowOf(root, target);
  const step = getComputedStyle(target.parentElement ?? target).direction === 'rtl' ? -1 : 1;

  /** @type {Record<string, number>} */
  const moves = inTabs
    ? { ArrowLeft: index - step, ArrowRight: index + step }
    : { ArrowUp: index - 1, ArrowDown: index + 1 };
  const place = { ...moves, Home: 0, End: -1 }[event.key];
  if (index < 0 || place === undefined || event.altKey || event.metaKey) {
    return;
  }
  event.preventDefault();
  const next = controls.at(place % controls.length);
  next?.focus();
  if (inTabs) {
    next?.click();
  }
}

/**
 * Runs `change`. If that removes the focused control, the focus goes to the row now in its place,
 * or else near the top of the panel, but not to "Mark all as read", or to the bell if it has closed.
 * @param {ShadowRoot} root
 * @param {() => void} change
 */
export function keepingFocus(root, change) {
  const focused = root.activeElement;
  const row = rowOf(root, focused);
  change();
  if (focused && !focused.isConnected) {
    const rows = row < 0 ? [] : findAll(root, ROW_CONTROL);
    const heir =
      rows[row] ??
      rows.at(-1) ??
      findAll(root, '.header input, #tab')[0] ??
      findAll(root, '.header button')[0] ??
      findAll(root, '.trigger')[0];
    heir?.focus({ preventScroll: true });
  }
}
