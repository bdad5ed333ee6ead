// The published schemas, under a real validator.
import assert from "node:assert/strict";
import fs from "node:fs";

import Ajv from "ajv";
import yaml from "js-yaml";

export const schemaText = (name) =>
  fs.readFileSync(new URL(`../../../schemas/${name}.schema.json`, import.meta.url), "utf8");

// The schema of the results is open to later members. Here none may pass undescribed.
const closed = (_, value) =>
  value?.type === "object" && value.properties ? { ...value, additionalProperties: false } : value;

const ajv = new Ajv();
ajv.addSchema(JSON.parse(schemaText("experiment")), "experiment");
ajv.addSchema(JSON.parse(schemaText("results"), closed), "results");

/** What is wrong with `value`, or "". `schema` is one of the two names, or a schema of its own. */
export const complaints = (schema, value) => (ajv.validate(schema, value) ? "" : ajv.errorsText());

/** Parses what --json wrote, which must be a `result`, an `arming` or `standings`. */
export function parseOutput(text, kind = "result") {
  const json = JSON.parse(text);
  const wrong = complaints(`results#/definitions/${kind}`, json);
  assert.equal(wrong, "", `schemas/results.schema.json does not describe this: ${wrong}`);
  return json;
}

// As editors read it: YAML 1.2, with merge keys.
const dialect = yaml.CORE_SCHEMA.extend({ implicit: [yaml.types.merge] });
export const parseYaml = (text) => yaml.load(text, { schema: dialect });

export function assertFitsSchema(text) {
  const wrong = complaints("experiment", parseYaml(text));
  assert.equal(wrong, "", `${wrong}\n${text}`);
}
