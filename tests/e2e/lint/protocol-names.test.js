// The check that keeps protocols' names out of the shared folders, tried on small trees.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";

const FOLDERS = ["amqp", "http", "mcp", "models", "openai", "redis", "tcp"];

function check(t, files) {
  const root = mkdtempSync(join(tmpdir(), "squall-names-"));
  t.after(() => rmSync(root, { recursive: true }));
  for (const name of FOLDERS) mkdirSync(join(root, "src/protocols", name), { recursive: true });
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  return spawnSync("node", ["scripts/check-protocol-names.js", root], { encoding: "utf8" });
}

for (const [code, name] of [
  ["bool on_redis = false;", "redis"],
  ["std::unique_ptr<AmqpSession> session;", "amqp"],
  ["OpenAIClient client;", "openai"],
  ["auto x = isMCPServer();", "mcp"],
  ['#include "protocols/mcp/mcp.h"', "mcp"],
  ['if (protocol.name == "redis") return;', "redis"],
  ['auto url = "amqps://host";', "amqp"],
  ['auto url = "http://host/" "OPENAI_API_KEY";', "openai"],
  ['auto text = "one\\nRedis";', "redis"],
  ['auto text = R"(a " // Redis)";', "redis"],
  ["char quote = '\"'; int redis_port; // \"", "redis"],
  ["/* a */ int mcp2;", "mcp"],
]) {
  test(`it refuses ${code}`, (t) => {
    const { status, stderr } = check(t, { "src/relay/a.cpp": `/* one\ntwo */\n${code}\n` });
    assert.match(stderr, new RegExp(`^src/relay/a.cpp:3: .* may name ${name};[^\n]*\n$`));
    assert.equal(status, 1);
  });
}

test("it refuses a file that is named after a protocol", (t) => {
  const { stderr } = check(t, { "src/relay/deep/redis_session.h": "" });
  assert.match(stderr, /^src\/relay\/deep\/redis_session.h: .* may name redis/);
});

test("a new folder in protocols/ is a new name", (t) => {
  const files = { "src/tasks/a.cpp": "int kafka_offset;" };
  assert.equal(check(t, files).status, 0);
  assert.match(check(t, { ...files, "src/protocols/kafka/codec.cpp": "" }).stderr, /name kafka/);
});

for (const [path, code] of [
  ["src/relay/a.cpp", "std::memcpy(to, from, 1); rediscover(); int REDISTRIBUTE;"],
  ["src/relay/a.cpp", 'int a;  // as Redis does, with "AMQP"\n/* or\nMCP */'],
  ["src/relay/a.cpp", "int a = 10'000;  // Redis's limit"],
  ["src/net/http_client.cpp", 'HttpClient client("tcp://a"); int models;'],
  ["src/cli/check.cpp", 'auto example = "redis";'],
  ["src/protocols/redis/codec.cpp", "class RedisCodec;"],
]) {
  test(`it allows ${JSON.stringify(code)} in ${path}`, (t) => {
    const { status, stderr } = check(t, { [path]: code });
    assert.deepEqual({ status, stderr }, { status: 0, stderr: "" });
  });
}
