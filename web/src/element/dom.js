// Describes a tree and brings the DOM into line with it. Nodes are reused, so focus and scroll
// positions last. Strings only ever become text nodes and attribute values: nothing is parsed.

/** @typedef {{tag: string, props: Record<string, any>, children: Child[]}} Description */
/** @typedef {Description | string | false | null | undefined} Child */

const SVG = 'http://www.w3.org/2000/svg';

/** @type {WeakMap<Node, {key: string, props: Record<string, any>}>} */
const rendered = new WeakMap();

/**
 * @param {string} tag
 * @param {Record<string, any>} [props] Attributes, `on...` handlers, `checked`, and a `key`,
 *   unique among siblings, that follows a child as its list changes.
 *   An attribute that is false or undefined is left out.
 * @param {(Child | Child[])[]} children
 * @returns {Description}
 */
export function h(tag, props = {}, ...children) {
  return { tag, props, children: children.flat() };
}

/**
 * @param {Element} element
 * @param {Record<string, any>} before
 * @param {Record<string, any>} after
 */
function patchProps(element, before, after) {
  for (const name in { ...before, ...after }) {
    const value = after[name];
    if (/^(on|checked|indeterminate)/.test(name)) {
      Object.assign(element, { [name]: value });
    } else if (name === 'key' || value === before[name]) {
      continue;
    } else if (value === false || value === undefined) {
      element.removeAttribute(name);
    } else {
      element.setAttribute(name, value === true ? '' : value);
    }
  }
}

/** @param {Description | string} child */
function create(child) {
  if (typeof child === 'string') {
    return new Text();
  }
  const isSvg = child.tag === 'svg' || child.tag === 'path';
  return isSvg ? document.createElementNS(SVG, child.tag) : document.createElement(child.tag);
}

/**
 * @param {Element | ShadowRoot} parent
 * @param {Child[]} children
 */
export function patch(parent, children) {
  const unused = new Map([...parent.childNodes].map((node) => [rendered.get(node)?.key, node]));
  const pairs = children.flatMap((child, index) => {
    if (!child) {
      return [];
    }
    const key =
      typeof child === 'string' ? `${index}` : `${child.tag} ${child.props.key ?? `#${index}`}`;
    const node = unused.get(key) ?? create(child);
    unused.delete(key);
    return [{ child, key, node }];
  });

  // Removing first means that the nodes which stay need not move, which would lose the focus.
  unused.forEach((node) => node.remove());
  let next = parent.firstChild;
  for (const { child, key, node } of pairs) {
    if (typeof child !== 'string') {
      patchProps(/** @type {Element} */ (node), rendered.get(node)?.props ?? {}, child.props);
      patch(/** @type {Element} */ (node), child.children);
    } else if (node.nodeValue !== child) {
      node.nodeValue = child;
    }
    rendered.set(node, { key, props: typeof child === 'string' ? {} : child.props });
    if (node === next) {
      next = node.nextSibling;
    } else {
      parent.insertBefore(node, next);
    }
  }
}
