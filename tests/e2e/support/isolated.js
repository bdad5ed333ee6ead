// Cloud SDKs look for credentials and endpoints on their own. Their tests run where they find none.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { it } from "node:test";
import { fileURLToPath } from "node:url";

// The second unshare gives up being root, as which PostgreSQL would not run.
const prepare = `PATH=$PATH:/usr/sbin
ip link set lo up
exec unshare --map-user=nobody --map-group=nogroup "$@"`;

/**
 * Runs the tests that `define` declares in a second copy of the calling file. That copy has a clean
 * environment, an empty home folder, and a network of its own that has only loopback:
 *
 *   isolated(import.meta.url, () => { it("…", …); });
 */
export function isolated(fileUrl, define, { timeout = 900_000 } = {}) {
  if (process.env.ISOLATED_TEST) return define();
  const file = fileURLToPath(fileUrl);
  it(`${path.basename(file)}, with no network but loopback`, { timeout }, async (t) => {
    const home = fs.mkdtempSync(path.join(os.tmpdir(), "squall-home-"));
    t.after(() => fs.rmSync(home, { recursive: true, force: true }));
    const kept = Object.entries(process.env).filter(([name]) =>
      /^(PATH|SQUALL|TMPDIR|\w+SAN_OPTIONS)$/.test(name),
    );
    const chosen = process.execArgv.filter((flag) => flag.startsWith("--test-name-pattern="));
    const node = [process.execPath, "--test-reporter=spec", ...chosen, file];
    const child = spawn("unshare", ["--map-root-user", "--net", "sh", "-ec", prepare, "sh", ...node], {
      env: { ...Object.fromEntries(kept), HOME: home, ISOLATED_TEST: "1" },
      stdio: ["ignore", "pipe", "pipe"],
      signal: t.signal,
    });
    let output = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
    const [code] = await once(child, "close");
    assert.equal(code, 0, output);
    t.diagnostic(output);
  });
}

/** Variables for an AWS SDK, which then asks no metadata service for anything. */
export const awsVariables = {
  AWS_ACCESS_KEY_ID: "AKIATESTTESTTESTTEST",
  AWS_SECRET_ACCESS_KEY: "a-secret-that-only-tests-know",
  AWS_REGION: "eu-west-1",
  AWS_DEFAULT_REGION: "eu-west-1",
  AWS_EC2_METADATA_DISABLED: "true",
};
