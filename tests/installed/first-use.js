// What a newcomer does first, with a copy of squall from `make dist`.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";

import { reply, serve } from "../e2e/support/upstreams.js";
import { root, run, scratch } from "./support.js";

export const asUtf16 = (text) => Buffer.from(`\uFEFF${text}`, "utf16le");

async function certificate() {
  const file = path.join(fs.mkdtempSync(path.join(scratch, "tls-")), "cert.pem");
  const { stdout: key } = await run("openssl", [
    ...["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"],
    ...["-subj", "/CN=calendar", "-addext", "subjectAltName=DNS:localhost"],
    ...["-keyout", "-", "-out", file],
  ]);
  return { key, cert: fs.readFileSync(file), file };
}

/**
 * Runs `init` and `run` on the agent of agent/, which it copies into `folder`. `squall` is the
 * command that starts squall there, and `trust` is given the calendar's certificate file; it may
 * give variables.
 */
export async function firstUse(t, { folder, squall, trust }) {
  fs.cpSync(path.join(root, "tests/installed/agent"), folder, { recursive: true });
  const tls = await certificate();
  let booked = 0;
  const book = (request, response) =>
    request.resume().on("end", () => reply(response, 201, { id: `rec-${1000 + booked++}` }));
  const { port } = await serve(t, book, tls);
  const env = { CALENDAR_URL: `https://localhost:${port}`, ...trust(tls.file) };
  const start = (line, code) =>
    run("sh", ["-c", line, "sh", ...squall], { cwd: folder, env, code, clean: true });

  const { stdout: found } = await start(`echo '{"id": "m1"}' | "$@" init -- bash agent.sh`);
  assert.match(found, /calendar +http +1 call/);
  assert.match(found, /mcp +2 calls +over stdio/);
  assert.ok(booked > 0);

  const file = path.join(folder, "squall.yaml");
  const drafted = fs.readFileSync(file, "utf8");
  assert.match(drafted, /^ {2}workspace:/m);
  fs.writeFileSync(file, asUtf16(drafted.replace("The calendar service dies.", "Le café ferme 😀")));
  const { stdout } = await start('"$@" run calendar-down slow-calendar', 1);
  assert.match(stdout, /Le café ferme 😀/);
  assert.match(stdout, /call hold_room → ok/);
  assert.match(stdout, /^calendar-down +corrupted +open +false-success/m);
  assert.match(stdout, /^slow-calendar +recovered +passed/m);
  assert.match(stdout, /skipped +[\d.]+ s of waiting/);
}
