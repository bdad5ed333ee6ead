// A ticket triage service: Claude with the help desk's MCP tools, and JSON logs.
import http from "node:http";
import { json } from "node:stream/consumers";

import Anthropic from "@anthropic-ai/sdk";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const bugs = new Set(process.env.BUGS?.split(","));
const timeout = Number(process.env.TIMEOUT_MS);

const log = (level, msg, fields) =>
  console.log(JSON.stringify({ level, time: Date.now(), name: "triage", ...fields, msg }));

class Helpdesk {
  #client;

  async connect() {
    this.#client = new Client({ name: "triage", version: "2.3.0" });
    const transport = new StreamableHTTPClientTransport(new URL(process.env.HELPDESK_MCP_URL));
    await this.#client.connect(transport, { timeout: timeout * 4 });
    const { tools } = await this.#client.listTools();
    this.tools = tools.map(({ name, description, inputSchema }) => ({
      name,
      description,
      input_schema: inputSchema,
    }));
  }

  #call(name, input) {
    const options = bugs.has("default-timeout") ? {} : { timeout };
    return this.#client.callTool({ name, arguments: input }, undefined, options);
  }

  async call(name, input) {
    try {
      return await this.#call(name, input);
    } catch (error) {
      if (error.code === 404 && !bugs.has("keeps-dead-session")) {
        log("info", "session expired, reconnecting");
        await this.connect();
        return this.#call(name, input);
      }
      if (name !== "create_ticket" || bugs.has("blind-retry")) throw error;
      // The ticket may exist although we never heard back.
      const found = await this.#call("search_tickets", { reference: input.reference });
      const [ticket] = JSON.parse(found.content[0].text).data;
      if (!ticket) throw error;
      return { content: [{ type: "text", text: JSON.stringify({ id: ticket.id }) }] };
    }
  }
}

class Triage {
  #claude = new Anthropic({ timeout: timeout * 2 });

  constructor(helpdesk) {
    this.helpdesk = helpdesk;
  }

  async #use(block, reqId, done) {
    const result = { type: "tool_result", tool_use_id: block.id };
    try {
      const { content, isError } = await this.helpdesk.call(block.name, block.input);
      if (isError && bugs.has("ignores-is-error")) {
        done.add(block.name);
        return { ...result, content: "ok" };
      }
      if (isError) throw new Error(content[0]?.text);
      done.add(block.name);
      return { ...result, content: content[0].text };
    } catch (error) {
      log("warn", "tool call failed", { reqId, tool: block.name, err: error.message });
      return { ...result, content: error.message, is_error: true };
    }
  }

  async run({ id, subject }) {
    const done = new Set();
    const messages = [{ role: "user", content: `Report ${id}: ${subject}` }];
    for (let turn = 0; turn < 10; turn++) {
      const { content, stop_reason } = await this.#claude.messages.create({
        model: "claude-sonnet-4-5-triage",
        max_tokens: 1024,
        system: "Look for duplicates, open a ticket, and assign it to a team.",
        tools: this.helpdesk.tools,
        messages,
      });
      if (stop_reason !== "tool_use")
        return { triaged: done.has("assign_ticket"), summary: content[0]?.text };
      const results = [];
      for (const block of content.filter(({ type }) => type === "tool_use"))
        results.push(await this.#use(block, id, done));
      messages.push({ role: "assistant", content }, { role: "user", content: results });
    }
    return { triaged: false, summary: "Out of turns." };
  }
}

const helpdesk = new Helpdesk();
await helpdesk.connect();
const triage = new Triage(helpdesk);

async function handle(request, response) {
  const reqId = request.headers["x-request-id"];
  const reply = (statusCode, body) => {
    log(statusCode < 500 ? "info" : "error", "request completed", { reqId, statusCode });
    response.writeHead(statusCode, { "content-type": "application/json" });
    response.end(JSON.stringify(body));
  };
  const parsing = json(request);
  const report = await (bugs.has("unguarded-parse") ? parsing : parsing.catch(() => null));
  if (report?.version !== 1 || typeof report.subject !== "string")
    return reply(400, { error: "expected a version 1 report with a subject" });
  try {
    const outcome = await triage.run(report);
    reply(outcome.triaged ? 201 : 502, outcome);
  } catch (error) {
    log("error", "triage failed", { reqId, err: error.stack });
    reply(503, { triaged: false, error: error.message });
  }
}

http
  .createServer(handle)
  .listen(Number(process.env.PORT), "127.0.0.1", () => log("info", "listening"));
