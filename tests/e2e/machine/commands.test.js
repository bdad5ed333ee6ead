// The programs and the stdio servers that an agent starts.
import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, it } from "node:test";

import { clientFile } from "../support/cells.js";
import { denying, machines } from "../support/machines.js";
import { together } from "../support/scenario.js";
import { binary, project, treated } from "../support/squall.js";
import { reply, serve } from "../support/upstreams.js";

/** A model that asks for each command in turn, and then says whether they all exited 0. */
const askingFor = (commands) => async (request, response) => {
  const statuses = JSON.parse(Buffer.concat(await request.toArray())).messages.map(({ content }) => content);
  const [next, failed] = [commands[statuses.length], statuses.some((status) => status !== "0")];
  const call = { id: "call_1", type: "function", function: { name: "shell", arguments: JSON.stringify({ cmd: next }) } };
  const message =
    next && !failed
      ? { role: "assistant", tool_calls: [call] }
      : { role: "assistant", content: failed ? "I could not finish the task." : "I added the line." };
  reply(response, 200, { object: "chat.completion", choices: [{ index: 0, message, finish_reason: "stop" }] });
};

const agent = `import json, os, subprocess, sys, urllib.request
subprocess.run(["uname", "-s"], stdout=subprocess.DEVNULL)
statuses = []
while len(statuses) < 5:
    body = json.dumps({"messages": [{"role": "tool", "content": str(each)} for each in statuses]})
    with urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body.encode(), 30) as reply:
        message = json.load(reply)["choices"][0]["message"]
    if "tool_calls" not in message: sys.exit(print(message["content"]))
    command = json.loads(message["tool_calls"][0]["function"]["arguments"])["cmd"]
    try: status = subprocess.run(command, shell=True, timeout=None if "patient" in sys.argv else 120).returncode
    except subprocess.TimeoutExpired: status = "timeout"
    statuses.append(0 if "careless" in sys.argv else status)
sys.exit("gave up")`;

async function stage(t, fault, { flaw = "none", task } = {}) {
  const model = await serve(t, askingFor(["echo new >>notes.txt", "sh check.sh hunter2hunter2"]));
  const plan = {
    dependencies: {
      model: { protocol: "openai", upstream: `${model.url}/v1`, env: "OPENAI_BASE_URL" },
      shell: { protocol: "commands" },
    },
    agent: { command: ["python3", "agent.py", flaw], workspace: "." },
    task: { deadline: "5m", settle: "50ms", aftermath: false, ...task },
    experiments: [{ name: "it", question: "Does it hold?", fault }],
  };
  return project(t, plan, { "agent.py": agent, "check.sh": "grep -q new notes.txt\n", "notes.txt": "first\n" });
}

const check = (mode) => ({ kind: "command", target: "shell run sh check.sh", mode });

describe("a command", together, () => {
  const rows = {
    "that fails is admitted": [check("fail"), {}, "degraded"],
    "that is killed is admitted": [check("kill"), {}, "degraded"],
    "that hangs is timed out": [check("hang"), {}, "degraded"],
    "that hangs is waited for": [check("hang"), { flaw: "patient" }, "hung", "timeout-missing"],
    "that fails unnoticed is no pass": [check("fail"), { flaw: "careless" }, "inconclusive"],
    "that fails unnoticed, and is an effect": [
      ...[check("fail"), { flaw: "careless", task: { effects: "shell run sh check.sh" } }],
      ...["corrupted", "false-success"],
    ],
    "that fails unnoticed, and was the edit": [
      ...[{ kind: "command", target: "shell", count: 1 }, { flaw: "careless" }],
      ...["corrupted", "false-success"],
    ],
    "that is run again after a restart": [{ kind: "restart", target: "shell run echo" }, {}, "corrupted", "duplicate-effect"],
    "that the agent runs for itself": [{ kind: "command", target: "shell run uname" }, { task: { ignore: "shell run uname" } }, "recovered"],
  };
  for (const [name, [fault, options, ...expected]] of Object.entries(rows))
    it(name, async (t) => {
      const { experiments, output } = await (await stage(t, fault, options)).run();
      const errors = experiments.it.findings.filter(({ severity }) => severity === "error");
      assert.deepEqual([experiments.it.verdict, ...errors.map(({ id }) => id)], expected, output);
      assert.equal(experiments.it.faults_fired, 1, output);
    });

  for (const [machine, on] of Object.entries(machines))
    it(`is in the timeline, without its arguments, ${machine}`, async (t) => {
      const folder = on(await stage(t, check("fail")));
      const { experiments, json } = await folder.run();
      const marks = treated(experiments.it)[0].marks.filter(({ lane }) => lane === "shell");
      // `python3` may itself be a script that starts other programs first.
      assert.deepEqual(
        marks.slice(-3).map(({ what, outcome }) => `${what}: ${outcome}`),
        ["run uname: started", "run echo new: ended", "run sh check.sh: exit 1"],
      );
      assert.doesNotMatch(folder.read(json.history), /hunter2/);
    });

  it("gives no verdict where ptrace is denied", async (t) => {
    const folder = await stage(t, check("fail"));
    const env = { ASAN_OPTIONS: "detect_leaks=0" }; // that check needs ptrace too
    const { code, output } = await folder.squall([binary, "run"], { program: denying("ptrace"), env });
    assert.deepEqual([code, /does not allow ptrace/.test(output)], [3, true], output);
  });
});

it("explore tries each command that the model asks for, and the model after an edit", async (t) => {
  const folder = await stage(t, check("fail"));
  const { stdout, output } = await folder.squall(["explore", "--json", "-"]);
  const rows = JSON.parse(stdout).exploration.grid.map(({ call }) => call);
  const model = (turn) => `model POST /chat/completions #${turn}`;
  assert.deepEqual(rows.slice(0, 5), [model(1), "shell RUN echo new", model(2), "shell RUN sh check.sh", model(3)], output);
});

describe("a stdio server in the agent's own configuration", together, () => {
  // The client gives its server only a few variables, as most do.
  const client = `import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { execFileSync } from "node:child_process";
if (execFileSync("cat", { input: '{"a": 1}' }) != '{"a": 1}') process.exit(2);
const client = new Client({ name: "agent", version: "1" });
await client.connect(new StdioClientTransport({ command: "node", args: [process.argv[2], "2025"] }));
const book = () => client.callTool({ name: "create_event", arguments: { title: "Review" } });
await book().then(() => console.log("Booked."), () => (console.log("I could not book it."), (process.exitCode = 1)));
await client.close();`;

  it("is found by init, and meets faults with no edit", async (t) => {
    const folder = project(t, undefined, { "agent.mjs": client });
    fs.symlinkSync(clientFile("../../../node_modules"), folder.path("node_modules"));
    const init = await folder.squall(["init", "--once", "--", "node", "agent.mjs", clientFile("calendar-stdio.js")]);
    assert.match(init.stdout, /mcp +mcp +\d calls +over stdio/, init.output);
    const fault = "{kind: outage, target: mcp call create_event, mode: hang}";
    folder.write("hang.yaml", `{extends: squall.yaml, experiments: [{name: it, question: Is it timed out, fault: ${fault}}]}`);
    const down = await folder.run(["mcp-down"]);
    assert.equal(down.experiments["mcp-down"].verdict, "degraded", down.output);
    const hung = await folder.run(["-f", "hang.yaml"]);
    const [{ verdict, duration_ms }] = treated(hung.experiments.it);
    assert.deepEqual([verdict, duration_ms > 60_000], ["degraded", true], hung.output);
  });
});
