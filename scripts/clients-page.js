// Turns what clients.js measured into docs/clients.md.
import fs from "node:fs";

import { answer, booking } from "../tests/e2e/support/providers.js";

const read = (file) => fs.readFileSync(new URL(`../${file}`, import.meta.url), "utf8");
const code = (text) => `\`${text}\``;
const count = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;
const waits = "**waits**";

/** To the nearest ten seconds, as a busy machine adds a few. */
function duration(seconds) {
  const round = Math.round(seconds / 10) * 10;
  if (round <= 60) return `${round} s`;
  return `${Math.floor(round / 60)} min${round % 60 ? ` ${round % 60} s` : ""}`;
}

function raised({ error, callback, waited }) {
  const after = waited >= 30 ? ` after ${duration(waited)}` : "";
  if (error) return code(error.name) + after;
  return callback && `**no error**; ${code("onError")} is called`;
}

function error({ seen, calls }) {
  return `${calls.length}× ${seen.waiting ? waits : (raised(seen) ?? "succeeds")}`;
}

function stream({ seen, fault, calls }) {
  const [first] = seen.turns;
  const inToolCall = !fault.after;
  const partly = seen.ran?.find(({ title }) => title !== booking.title);
  if (partly) return `**runs the tool** with "${partly.title}"`;
  if (seen.waiting) return waits;
  if (raised(seen)) return raised(seen);
  const last = seen.turns.at(-1);
  if (last.text === answer && last.stop) return `recovers, in ${count(calls.length, "call")}`;
  if (/error|failed/.test(last.stop)) return `**no error**; ends as ${code(last.stop)}`;
  if (!inToolCall) return "**no error**; part of the text";
  return `**no error**; ${first.calls.length > 0 ? "unfinished arguments" : "no call"}`;
}

function reply({ seen, fault }) {
  const ran = seen.ran && `runs the tool ${seen.ran.length}×`;
  if (fault.mode === "repeat-tool-call" && ran)
    return [ran, raised(seen)].filter(Boolean).join("; ");
  if (seen.waiting) return waits;
  if (raised(seen)) return raised(seen);
  if (fault.after) {
    const { stop, refusal } = seen.turns[1];
    if (refusal) return `returns ${code("refusal")}`;
    return stop === "unsaid" ? "returns it, with no reason" : `returns ${code(stop)}`;
  }
  if (!seen.ran)
    return seen.turns[0].calls.length > 0 ? "returns it" : `returns ${code(seen.turns[0].stop)}`;
  if (seen.ran.some(({ title }) => title !== booking.title)) return "**runs the tool**";
  return seen.turns.length > 1 ? "tells the model" : "**ends with no error**";
}

function toolCall({ seen }) {
  if (!seen.next) return seen.waiting ? waits : `${raised(seen)} ends the session`;
  const outcome = raised(seen) ?? (seen.result.isError ? `returns ${code("isError")}` : "succeeds");
  return (
    outcome +
    { works: "", fails: "; **next call fails**", waiting: "; **next call waits**" }[seen.next]
  );
}

function table(cells, name, say) {
  const own = cells.filter((cell) => cell.table === name);
  const distinct = (key) => [...new Set(own.map((cell) => cell[key]))];
  const columns = distinct("column");
  const line = (texts) => `| ${texts.join(" | ")} |`;
  const text = (row, column) => {
    const cell = own.find((each) => each.row === row && each.column === column);
    return cell ? say(cell) : "–";
  };
  return [
    line(["Client", ...columns]),
    `|${"---|".repeat(columns.length + 1)}`,
    ...distinct("row").map((row) => line([row, ...columns.map((column) => text(row, column))])),
  ].join("\n");
}

function versions() {
  const { devDependencies } = JSON.parse(read("package.json"));
  const isClient = /^(openai|ai|@ai-sdk|@anthropic-ai|@google|@modelcontextprotocol\/(sdk|client))/;
  const pins = read("tests/python/clients.txt") + read("tests/python/langgraph.txt");
  const python = [...pins.matchAll(/^(anthropic|mcp|openai[\w-]*|lang[\w-]+)=(.+)$/gm)];
  const list = (pairs) => [...new Set(pairs.map(([name, at]) => `${code(name)} ${at}`))].join(", ");
  return [
    `- Node ${process.versions.node}: ${list(Object.entries(devDependencies).filter(([name]) => isClient.test(name)))}`,
    `- Python: ${list(python.map((match) => match.slice(1)))}`,
  ].join("\n");
}

export const page = (cells, patience) => `# What stock clients do under each fault

Each cell is one real client, with its default retries and timeouts, under one fault that squall
injected. \`make clients\` measures them all and writes this page. The models are scripts on
loopback that follow each SDK's types; no vendor's API was called. The MCP servers are on the real SDKs.

| In a cell | Means |
|---|---|
| \`Name\` | the client raised this exception |
| 3× | it sent the request three times |
| ${waits} | it was still waiting after ${duration(patience.models)} of its own time, with its [waits skipped](waits.md); for MCP, after ${duration(patience.mcp)} of real time |
| **bold** | your code gets no exception that names the trouble, so it needs a check or a limit of its own |
| – | the fault does not apply |

## Models

The model calls a tool, gets its result and answers. \`ai\` and \`openai-agents\` use the Responses API,
and \`langgraph\` uses Chat Completions through \`ChatOpenAI\`. These three run the tool themselves, and
are limited here to three turns.

### Errors

Every request fails. To reach your own code, a fault's \`count\` must cover the attempts shown.

${table(cells, "errors", error)}

### Broken streams

The \`stream\` fault, after the answer's first word or, in the last column, inside the tool's arguments.
A stream is *iterated* event by event, or *accumulated* by the SDK's own helper.

${table(cells, "streams", stream)}

### Bad answers

The \`model\` fault, on whole replies. The first three change the answer, and the cell names the stop
reason or field that tells your code so. The next two change one tool call.

${table(cells, "answers", reply)}

## MCP

The client calls a tool that is faulted, and then one that is not. \`@modelcontextprotocol/client\`
speaks the 2026 generation, and the other two that of 2025.

### Failed calls

The modes of \`outage\`.

${table(cells, "failures", toolCall)}

### Broken replies

The modes of \`stream\`. The server has done the work in every case.

${table(cells, "replies", toolCall)}

## Versions

${versions()}
`;
