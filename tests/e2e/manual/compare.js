// Whether what a page shows is in what the program gave.
import assert from "node:assert/strict";

const gap = /(?:\/\/ |# )?…$/m;
const unwrapped = (text) => text.replace(/\s+/g, " ").trim();

// What differs between two runs: ids; numbers with their units, and lists of them; whether a call
// was slow enough for its time to be given, or enough was skipped to say so; and the lengths of drawn bars.
const steady = (text) =>
  unwrapped(text.replace(/^ +skipped +\d.*$/gm, ""))
    .replace(/\bsq-[\w-]+|\b\d{8}-\d{6}-\w+|\b[0-9a-f]{8,}\b/g, "0")
    .replace(/\d+(?:[.,]\d+)*(?: (?:ms|s|min|h|days?)\b)?/g, "0")
    .replace(/, took 0|(?<=0), 0/g, "")
    .replace(/ ?[#.]*#[#.]*/g, "#")
    .replace(/-{2,}/g, "-");

function assertWithin(shown, real, plain) {
  const whole = plain(real);
  let at = 0;
  for (const piece of shown.split(gap)) {
    const lines = piece.split("\n");
    const upTo = (count) => plain(lines.slice(0, count).join("\n"));
    const stray = lines.find((_, i) => !whole.includes(upTo(i + 1), at));
    assert.ok(stray === undefined, `the page has\n\n${stray}\n\nwhich is not at that place in\n\n${real}`);
    at = whole.indexOf(plain(piece), at) + plain(piece).length;
  }
}

// A timeline may gain a row, such as a call that the deadline catches in flight.
const withGapsInTimelines = (shown) => shown.replace(/^ +(?:timeline +)?\d+\.\d\d s {2}.*$/gm, "$&…");

/** Line by line, but for numbers, ids and wrapping. A "…" that ends a line stands for any text. */
export const assertShows = (shown, real) => assertWithin(withGapsInTimelines(shown), real, steady);

/** The same, with numbers and ids as they are. */
export const assertQuotes = (shown, real) => assertWithin(shown, real, unwrapped);

/** Every member of the sample is in the real value, with the same type. */
export function assertShape(sample, real, at = "the JSON") {
  const typeOf = (value) => (value === null ? "null" : Array.isArray(value) ? "list" : typeof value);
  assert.equal(typeOf(real), typeOf(sample), `the type of ${at}`);
  if (typeof sample !== "object") return;
  for (const [key, value] of Object.entries(sample ?? {}))
    assertShape(value, real[key], `${at}/${key}`);
}
