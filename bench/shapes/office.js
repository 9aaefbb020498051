// @ts-check
// A back office: who sees what depends on permissions, grants, user types and approval levels.
import { times } from '../lib/lists.js';
import { content } from './content.js';
import { dice, distinct, draws } from './random.js';

/**
 * @typedef {string | {all: Rule[]} | {any: Rule[]} | {not: Rule}} Rule
 * @typedef {ReturnType<typeof office>} Office
 */

const RULES = 500;
const PERMISSIONS = 12;
const GRANTS = 6;
const TYPES = 4;
const LEVELS = 5;
const MODULES = [
  { tag: 'reviewApproval', level: 'review' },
  { tag: 'reviewApproval', level: 'review' },
  { tag: 'actions', level: 'action' },
  { tag: 'actions', level: 'action' },
  { tag: 'billing' },
  { tag: 'reports' },
];

/** @param {number} index */
function makeRule(index) {
  const roll = dice(`rule ${index}`);
  const { tag, level } = MODULES[roll(MODULES.length)];
  const type = `type:${roll(TYPES)}`;
  const others = level ? { all: [{ not: type }, `${level}:${roll(LEVELS)}`] } : { not: type };
  const grants = roll(10) < 7 ? [`grant:${roll(GRANTS)}`] : [];
  const who = { any: roll(2) ? [type, others] : [others] };
  /** @type {Rule} */
  const rule = { all: [`permission:${roll(PERMISSIONS)}`, ...grants, who] };
  return { tag, rule, to: JSON.stringify({ match: rule }) };
}

/**
 * From 5 to 20.
 * @param {number} user
 */
function labels(user) {
  const roll = dice(`labels ${user}`);
  /** @type {(kind: string, count: number, bound: number) => string[]} */
  const some = (kind, count, bound) => distinct(roll, count, bound).map((n) => `${kind}:${n}`);
  return [
    ...some('type', 1, TYPES),
    ...some('permission', 2 + roll(8), PERMISSIONS),
    ...some('grant', 1 + roll(4), GRANTS),
    ...some('review', 1 + roll(3), LEVELS),
    ...some('action', roll(4), LEVELS),
  ];
}

/**
 * @param {Rule} rule
 * @param {Set<string>} held
 * @returns {boolean}
 */
function satisfies(rule, held) {
  if (typeof rule === 'string') {
    return held.has(rule);
  }
  if ('not' in rule) {
    return !satisfies(rule.not, held);
  }
  if ('all' in rule) {
    return rule.all.every((part) => satisfies(part, held));
  }
  return rule.any.some((part) => satisfies(part, held));
}

/** @param {number} user */
export const hasMarkedAll = (user) => user % 10 !== 0;

/**
 * Most users marked all a little while ago. All have read a few dozen runs of what is left.
 * @param {number} user
 * @param {number} count
 */
function readRanges(user, count) {
  const roll = dice(`ranges ${user}`);
  const through = hasMarkedAll(user) ? Math.floor((count * (950 + roll(40))) / 1000) : 0;
  const runs = 24 + roll(25);
  const stride = Math.floor((count - through) / runs);
  const later = times(stride < 4 ? 0 : runs, (run) => {
    const first = through + run * stride + 2 + roll(stride >> 1);
    return [first, first + roll(stride >> 2)];
  });
  return through > 0 ? [[1, through], ...later] : later;
}

/**
 * @param {number} count
 * @param {number} users
 */
export function office(count, users) {
  const rules = times(RULES, makeRule);
  const draw = draws('rule of');
  const ruleOf = (/** @type {number} */ id) => draw(id, RULES);

  /** @param {number} user */
  function matching(user) {
    const held = new Set(labels(user));
    return rules.map(({ rule }) => satisfies(rule, held));
  }

  /** @type {import("./shapes.js").Shape} */
  const shape = {
    name: 'office',
    count,
    users,
    labels,
    to: (id) => rules[ruleOf(id)].to,
    content: (id) => content(id, rules[ruleOf(id)].tag),
    readRanges: (user) => readRanges(user, count),
    *inbox(user) {
      const matches = matching(user);
      for (let id = count; id > 0; id--) {
        if (matches[ruleOf(id)]) {
          yield id;
        }
      }
    },
  };
  return {
    ...shape,
    labels,
    rules: rules.map(({ rule }) => rule),
    ruleOf,
    /** About what part of all notifications a user sees. */
    share: (/** @type {number} */ user) => matching(user).filter(Boolean).length / RULES,
  };
}
