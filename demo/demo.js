// The demo's page plays the application's backend too, which is why it holds the admin key.
// A real application keeps that key on its server and gives the browser only user tokens.

/** @import {BelfryInbox} from '../web/src/element/inbox.js' */

const LABELS = ['team:security', 'package:systemd', 'package:binutils', 'package:linux'];

const AUDIENCES = {
  Everyone: { everyone: true },
  'All but ben': { everyone: true, except: ['ben'] },
  'Only ada': { users: ['ada'] },
  'A label': { match: 'team:security' },
  'A rule': { match: { all: ['package:systemd', { not: 'team:security' }] } },
};

const { adminKey } = await (await fetch('/demo.json')).json();
const form = document.forms[0];

/** @param {string} name */
const field = (name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));

/** @param {unknown} outcome */
function report(outcome) {
  field('outcome').value = outcome instanceof Error ? outcome.message : String(outcome);
}

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 */
async function callAsAdmin(method, path, body) {
  const headers = { authorization: `Bearer ${adminKey}` };
  const response = await fetch(`/v1${path}`, { method, headers, body: JSON.stringify(body) });
  const answer = await response.json();
  if (!response.ok) {
    throw new Error(answer.error.message);
  }
  return answer;
}

async function send() {
  const to = JSON.parse(field('to').value);
  const tag = field('tag').value.trim();
  const { id } = await callAsAdmin('POST', '/notifications', {
    to,
    title: field('title').value,
    body: field('body').value || null,
    tags: tag ? [tag] : [],
  });
  const { count } = await callAsAdmin('POST', '/audience/count', { to });
  report(`Stored once, as notification ${id}. It reaches ${count} of the registered users.`);
}

function setUpForm() {
  const preset = field('preset');
  for (const [name, to] of Object.entries(AUDIENCES)) {
    preset.append(new Option(name, JSON.stringify(to)));
  }
  field('to').value = preset.value;
  preset.onchange = () => (field('to').value = preset.value);
  form.onsubmit = (event) => {
    event.preventDefault();
    send().catch(report);
  };
}

/** @param {{id: string, labels: string[]}} user */
function showLabels({ id, labels }) {
  document.querySelectorAll(`[data-user="${id}"] input`).forEach((element) => {
    const input = /** @type {HTMLInputElement} */ (element);
    input.checked = labels.includes(input.value);
  });
}

/**
 * @param {string} user
 * @param {string} label
 */
function labelSwitch(user, label) {
  const input = document.createElement('input');
  Object.assign(input, { type: 'checkbox', role: 'switch', value: label });
  input.onchange = () => {
    const change = { [input.checked ? 'add_labels' : 'remove_labels']: [label] };
    callAsAdmin('PATCH', `/users/${user}`, change).then(showLabels, report);
  };
  const element = document.createElement('label');
  element.append(input, label);
  return element;
}

/** @param {HTMLElement} section */
function setUpPerson(section) {
  const user = section.dataset.user ?? '';
  const inbox = /** @type {BelfryInbox} */ (section.querySelector('belfry-inbox'));
  inbox.strings = { tags: { news: 'News', security: 'Security' } };
  inbox.token = async () => (await callAsAdmin('POST', `/users/${user}/tokens`, {})).token;
  section.querySelector('.labels')?.append(...LABELS.map((label) => labelSwitch(user, label)));
  callAsAdmin('GET', `/users/${user}`).then(showLabels, report);
}

setUpForm();
document.querySelectorAll('section').forEach(setUpPerson);

export {};
