// @ts-check
// What every peer is given, and what it gives back.
import { existsSync } from 'node:fs';
import { join } from 'node:path';

import { run } from '../lib/programs.js';
import { BUILD } from '../lib/settings.js';

/**
 * @typedef {object} Inbox
 * @property {number} user
 * @property {import("../shapes/model.js").Entry[]} entries newest first
 *
 * @typedef {object} Data A shape, fanned out for the users who are asked for.
 * @property {import("../shapes/shapes.js").Shape} shape
 * @property {Inbox[]} inboxes
 * @property {boolean} [registered] whether broadcasts will need the list of all users
 * @property {boolean} [writes] whether writes will be timed
 *
 * @typedef {object} Peer
 * @property {string} name as --without takes it
 * @property {(data: Data) => Promise<import("../lib/calls.js").System[]>} start
 *   Starts and loads a server for this scope, and gives a system for each of its designs.
 */

/** Thrown by a peer that cannot be installed here. */
export class Unavailable extends Error {}

/**
 * The ids that some inbox holds, rising.
 * @param {Data} data
 */
export function heldIds({ shape, inboxes }) {
  const held = new Uint8Array(shape.count + 1);
  for (const { entries } of inboxes) {
    for (const { id } of entries) {
      held[id] = 1;
    }
  }
  return [...held.keys()].filter((id) => held[id]);
}

/**
 * The path of a program from conda-forge, which is installed under build/ if need be.
 * @param {string} name of its package
 */
export async function fromCondaForge(name, program = name) {
  const prefix = join(BUILD, 'conda', name);
  const path = join(prefix, 'bin', program);
  if (!existsSync(path)) {
    await run('micromamba', ['--version']).catch(() => {
      throw new Unavailable('it comes from conda-forge, and micromamba is not on PATH');
    });
    console.log(`Installing ${name} from conda-forge into ${prefix}`);
    const source = ['--override-channels', '--channel', 'conda-forge'];
    await run('micromamba', ['create', '--yes', '--prefix', prefix, ...source, name]).catch(() => {
      throw new Unavailable(`micromamba could not install ${name}`);
    });
  }
  return path;
}

/**
 * The name of a program and the first version number that it prints.
 * @param {string} name
 * @param {string} text
 */
export const versioned = (name, text) => `${name} ${text.match(/\d+\.\d+/)?.[0]}`;
