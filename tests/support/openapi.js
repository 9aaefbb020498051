// Holds every exchange of the test client to the OpenAPI document.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';

import Ajv from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';

const source = readFileSync(new URL('../../src/http/openapi.json', import.meta.url), 'utf8');

/** These routes ignore their query string. */
const STATIC_FILES = ['/belfry.js', '/openapi.json'];

export const openApi = JSON.parse(source);

// The document leaves answers open to new fields. Here a field that it lacks is a fault.
const closed = JSON.parse(source, (key, value) =>
  value?.properties ? { additionalProperties: false, ...value } : value,
);

const ajv = addFormats(new Ajv({ strict: false, validateSchema: false, inlineRefs: false }));
ajv.addSchema(closed, 'api');

/** Each operation of the document, with its `method` and path `template`. */
export const operations = Object.entries(openApi.paths).flatMap(([template, item]) => {
  const { parameters: shared = [], ...methods } = item;
  return Object.entries(methods).map(([method, operation]) => ({
    ...operation,
    method: method.toUpperCase(),
    template,
    pattern: new RegExp(`^${template.replace(/{\w+}/g, '[^/]*')}$`),
    pointer: `#/paths/${template.replaceAll('/', '~1')}/${method}`,
    parameters: [...shared, ...(operation.parameters ?? [])].map(
      (parameter) => openApi.components.parameters[parameter.$ref?.split('/').pop()] ?? parameter,
    ),
  }));
});

function findOperation(method, target) {
  const [route] = target.split('?');
  const matches = operations.filter((one) => one.method === method && one.pattern.test(route));
  return matches.find((one) => one.template.includes('by-key')) ?? matches[0];
}

/** Asserts that `value` fits the schema at a JSON pointer of the document. */
export function checkSchema(pointer, value, what) {
  const validate = ajv.getSchema(`api${encodeURI(pointer)}`);
  if (!validate(value)) {
    const shown = JSON.stringify(value)?.slice(0, 500);
    assert.fail(`${what} breaks openapi.json: ${ajv.errorsText(validate.errors)}: ${shown}`);
  }
}

function checkContent(response, pointer, answer, what) {
  if (!response.content) {
    assert.equal(answer.text, '', `${what} has a body`);
    return;
  }
  const [type] = (answer.headers['content-type'] ?? '').split(';');
  assert.ok(response.content[type], `${what} has the undocumented type "${type}"`);
  if (type === 'application/json') {
    checkSchema(`${pointer}/content/application~1json/schema`, answer.body, what);
  }
}

/** Asserts that the document allows this answer to this request. */
export function checkAnswer(method, target, answer) {
  if (method === 'OPTIONS' || method === 'HEAD') {
    return;
  }
  const what = `the ${answer.status} to ${method} ${target.slice(0, 200)}`;
  const operation = findOperation(method, target);
  const listed = operation?.responses[answer.status];
  assert.ok(listed || answer.status >= 400, `${what} is not in openapi.json`);

  const pointer = listed
    ? (listed.$ref ?? `${operation.pointer}/responses/${answer.status}`)
    : '#/components/responses/Error';
  checkContent(
    openApi.components.responses[pointer.split('/').pop()] ?? listed,
    pointer,
    answer,
    what,
  );
}

/** Asserts that the document allows a request that the server accepted. */
export function checkAccepted(method, target, body) {
  const operation = findOperation(method, target);
  if (!operation || STATIC_FILES.includes(operation.template)) {
    return;
  }
  const what = `the accepted ${method} ${target.slice(0, 200)}`;
  for (const name of new URLSearchParams(target.split('?')[1]).keys()) {
    const known = operation.parameters.some((parameter) => parameter.name === name);
    assert.ok(known || ['token', 'tenant'].includes(name), `${what} has the undocumented ${name}`);
  }
  if (body !== undefined) {
    checkSchema(`${operation.pointer}/requestBody/content/application~1json/schema`, body, what);
  }
}
