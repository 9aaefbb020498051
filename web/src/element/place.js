const GAP_PX = 8;

// With less room than this beside the bell, the panel covers it.
const LEAST_ROOM_PX = 280;

/**
 * Puts the panel below the bell, or above it if there is more room there, and within the window.
 * @param {HTMLElement} panel
 * @param {Element} bell
 */
export function placePanel(panel, bell) {
  const anchor = bell.getBoundingClientRect();
  const width = document.documentElement.clientWidth;
  const isCramped = Math.max(innerHeight - anchor.bottom, anchor.top) < LEAST_ROOM_PX;
  const { top, bottom } = isCramped ? { top: 0, bottom: 0 } : anchor;
  const below = innerHeight - bottom;
  const opensDown = below >= top;
  const left = anchor.left > width / 2 ? anchor.right - panel.offsetWidth : anchor.left;
  Object.assign(panel.style, {
    left: `${Math.max(GAP_PX, Math.min(left, width - panel.offsetWidth - GAP_PX))}px`,
    top: opensDown ? `${bottom + GAP_PX}px` : '',
    bottom: opensDown ? '' : `${innerHeight - top + GAP_PX}px`,
    maxHeight: `${Math.max(below, top) - 2 * GAP_PX}px`,
  });
}
