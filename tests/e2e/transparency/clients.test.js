// With nothing armed, real clients fare through squall as they do when they call nginx directly.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { after, describe } from "node:test";
import { promisify } from "node:util";

import { clientFile, python } from "../support/cells.js";
import { certificate } from "../support/certificates.js";
import { gateway, trial } from "../support/gateway.js";
import { nginx } from "../support/nginx.js";
import { together } from "../support/scenario.js";
import { project } from "../support/squall.js";

const tls = certificate({ after }, "IP:127.0.0.2");
const folder = project({ after });
await promisify(execFile)("go", ["build", "-o", folder.path("visit"), clientFile("visit.go")]);

function curl(reuse, pause, method, ...urls) {
  return [
    ...["curl", "--silent", "--location", "--cookie", "", "--request", method],
    ...["--header", "Authorization: Bearer visitor", "--write-out", "%{http_code}\\n"],
    ...(reuse === "fresh" ? ["--header", "Connection: close"] : []),
    ...(pause > 0 ? ["--rate", `${Math.round(1000 / pause)}/s`] : []),
    ...urls.flatMap((url) => ["--output", "/dev/null", url]),
  ];
}

const clients = {
  curl,
  Node: (...args) => [process.execPath, clientFile("visit.js"), ...args],
  Python: (...args) => [python("clients"), clientFile("visit.py"), ...args],
  Go: (...args) => [folder.path("visit"), ...args],
};

/** The status of each path, as one run of the client gets it directly and another through squall. */
async function compare(client, { direct, through }, paths, options = {}) {
  const { reuse = "keep", pause = 0, method = "GET" } = options;
  const trust = ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"];
  const env = Object.fromEntries(trust.map((name) => [name, tls.file]));
  const statuses = async (base) => {
    const [program, ...args] = client(reuse, `${pause}`, method, ...paths.map((x) => base + x));
    return (await folder.start(args, { program, env }).ended).stdout.trim().split("\n").map(Number);
  };
  const both = await Promise.all([direct, through].map(statuses));
  return { direct: both[0], through: both[1] };
}

async function behindSquall(t, settings, options = {}) {
  const server = await nginx(t, settings, options);
  const site = { protocol: "http", upstream: server.url, ca: options.tls?.file };
  const { at } = await gateway(t, { dependencies: { site } }, { threads: 1 });
  return { ...server, direct: server.url, through: `http://${at.site}` };
}

// A client that keeps its connection may lose a request directly too, which squall sends again.
async function assertNoneFails(client, site, pause) {
  const [paths, fine] = [Array(20).fill("/"), Array(20).fill(200)];
  for (const method of ["GET", "POST"]) {
    const got = await compare(client, site, paths, { reuse: "fresh", pause, method });
    assert.deepEqual(got, { direct: fine, through: fine }, method);
  }
  assert.deepEqual((await compare(client, site, paths, { pause })).through, fine);
}

for (const [name, client] of Object.entries(clients)) {
  describe(name, together, () => {
    trial("loses no request while nginx reloads", async (t) => {
      const site = await behindSquall(t, "return 200 ok;", { distance: 40 });
      const reloading = setInterval(site.reload, 100);
      await assertNoneFails(client, site, 20).finally(() => clearInterval(reloading));
    });

    trial("loses no request to a short keep-alive", async (t) => {
      const site = await behindSquall(t, "keepalive_timeout 10ms; return 200 ok;", { distance: 60 });
      await assertNoneFails(client, site, 25);
    });

    trial("keeps its credential through redirects", async (t) => {
      const site = await behindSquall(
        t,
        `location = /rooms { return 307 $scheme://$http_host/rooms/; }
         location = /old { return 308 $scheme://$http_host/rooms?from=old; }
         location = /rooms/ { if ($http_authorization = "") { return 401; } return 200 ok; }`,
        { tls },
      );
      for (const method of ["GET", "POST"]) {
        const got = await compare(client, site, ["/rooms", "/old"], { method });
        assert.deepEqual(got, { direct: [200, 200], through: [200, 200] }, method);
      }
    });

    // Node's fetch has no cookie jar.
    if (name === "Node") return;
    trial("sends back the cookies that it would directly, and no others", async (t) => {
      const cookies = {
        domain: "domain=1; Domain=127.0.0.2; Path=/",
        secure: "secure=1; Secure; SameSite=None; Path=/",
        host: "__Host-host=1; Secure; Path=/",
        foreign: "foreign=1; Domain=elsewhere.test; Path=/",
        narrow: "narrow=1; Path=/elsewhere",
      };
      const sets = Object.values(cookies).map((cookie) => `add_header Set-Cookie "${cookie}";`);
      const checks = Object.keys(cookies).map(
        (x) => `location = /${x} { if ($http_cookie !~ ${x}=1) { return 401; } return 200 ok; }`,
      );
      const settings = `location = /login { ${sets.join(" ")} return 200 ok; } ${checks.join(" ")}`;
      const site = await behindSquall(t, settings, { tls });
      const paths = ["login", ...Object.keys(cookies)].map((x) => `/${x}`);
      const wanted = [200, 200, 200, 200, 401, 401];
      assert.deepEqual(await compare(client, site, paths), { direct: wanted, through: wanted });
    });
  });
}
