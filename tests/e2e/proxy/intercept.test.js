// `intercept: true`: agents with their hosts written in their code, reached by the proxy variables.
import assert from "node:assert/strict";
import { X509Certificate } from "node:crypto";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { describe, it } from "node:test";

import { certificate } from "../support/certificates.js";
import { corporateProxy, site } from "../support/hosts.js";
import { freePort } from "../support/ports.js";
import { together } from "../support/scenario.js";
import { project, root, treated } from "../support/squall.js";

// An exception ends it with one line, which is a recorded failure and no crash.
const python = (code) => [
  path.join(root, "build/python/clients/bin/python"),
  "-c",
  `import sys; sys.excepthook = lambda _, error, __: print("failed:", error)\n${code}`,
];
const node = (code) => [process.execPath, "--input-type=module", "-e", code];
const error503 = { kind: "outage", target: "api", mode: "error" };

function stage(t, { dependencies, command, fault = error503, env, task, services, files }) {
  const folder = project(
    t,
    {
      services,
      dependencies,
      agent: { command, env },
      task: { deadline: "60s", settle: "50ms", effects: [], aftermath: false, ...task },
      experiments: [{ name: "it", question: "Does it hold?", fault }],
    },
    files,
  );
  fs.symlinkSync(path.join(root, "node_modules"), folder.path("node_modules"));
  return folder;
}

const declare = (host, suffix = "", protocol = "http") => ({
  protocol,
  upstream: host.url + suffix,
  intercept: true,
  ca: host.ca,
});

async function assertFaulted(folder, options) {
  const run = await folder.run([], options);
  assert.equal(run.experiments.it.verdict, "degraded", run.output);
  const [task] = treated(run.experiments.it);
  assert.ok(task.faults_fired > 0, run.output);
  return task;
}

const undici = `import { EnvHttpProxyAgent, setGlobalDispatcher } from "undici";
  setGlobalDispatcher(new EnvHttpProxyAgent());`;
const chat = `{"model": "m", "messages": []}`;

describe("clients that obey the variables", together, () => {
  const clients = {
    curl: (url) => ["curl", "-sSf", `${url}/slots`],
    requests: (url) => python(`import requests; requests.get("${url}/slots").raise_for_status()`),
    "urllib, verifying as strictly as Python 3.13": (url) =>
      python(`import ssl, urllib.request
context = ssl.create_default_context()
context.verify_flags |= ssl.VERIFY_X509_STRICT
urllib.request.urlopen("${url}/slots", context=context)`),
    "undici's EnvHttpProxyAgent": (url) =>
      node(`${undici} const { ok, status } = await fetch("${url}/slots"); console.log(status); process.exit(ok ? 0 : 1);`),
  };
  const hosts = {
    "a name": { name: "localhost" },
    "an IP address": { name: "127.0.0.1" },
    "plain HTTP": { name: "localhost", tls: false },
  };
  for (const [client, command] of Object.entries(clients)) {
    for (const [kind, options] of Object.entries(hosts)) {
      it(`${client}, to ${kind}`, async (t) => {
        const api = await site(t, options);
        const folder = stage(t, { dependencies: { api: declare(api) }, command: command(api.url) });
        await assertFaulted(folder, { env: { NO_PROXY: "localhost,127.0.0.0/8", no_proxy: "*" } });
        assert.deepEqual(api.lines(), ["GET /slots"]);
      });
    }
  }

  const sdks = {
    "Python's openai": (url) =>
      python(`import openai
openai.OpenAI(base_url="${url}/v1", api_key="k", max_retries=0).chat.completions.create(**${chat})`),
    "Python's anthropic": (url) =>
      python(`import anthropic
anthropic.Anthropic(base_url="${url}", api_key="k", max_retries=0).messages.create(max_tokens=9, **${chat})`),
    "Node's openai, given undici's dispatcher": (url) =>
      node(`${undici} import OpenAI from "openai";
        await new OpenAI({ baseURL: "${url}/v1", apiKey: "k", maxRetries: 0 })
          .chat.completions.create(${chat}).catch((x) => { console.log(x.message); process.exit(1); });`),
  };
  for (const [client, command] of Object.entries(sdks)) {
    it(client, async (t) => {
      const api = await site(t);
      const [protocol] = client.match(/openai|anthropic/);
      const folder = stage(t, {
        dependencies: { api: declare(api, "/v1", protocol) },
        command: command(api.url),
        fault: { kind: "rate-limit", target: "api" },
      });
      await assertFaulted(folder);
      assert.equal(api.requests.length, 1);
      const { history } = JSON.parse(folder.read("result.json"));
      assert.match(folder.read(history), /"role":"model"/);
      assert.doesNotMatch(folder.read(history), /"opaque":true/);
    });
  }

  it("curl is offered HTTP/2, and its stream is faulted", async (t) => {
    const api = await site(t);
    const folder = stage(t, {
      dependencies: { api: declare(api) },
      command: `curl -sSf --http2 -o /dev/null -w '%{http_version} %{http_code}\\n' ${api.url} >>seen`,
    });
    await assertFaulted(folder);
    assert.deepEqual(seen(folder), ["2 200", "2 503"]);
  });

  it("an agent that ignores them is not judged", async (t) => {
    const api = await site(t, { tls: false });
    const command = ["curl", "-sSf", "--noproxy", "*", api.url];
    const run = await stage(t, { dependencies: { api: declare(api) }, command }).run();
    assert.equal(run.experiments.it.verdict, "inconclusive", run.output);
    assert.match(run.experiments.it.reason, /no call to api through squall/);
  });
});

// Makes each request on one session, and notes what came of it.
const visits = (...urls) =>
  python(`import os, requests, sys
session, seen = requests.Session(), []
for url in ${JSON.stringify(urls)}:
    try: seen.append(session.post(url, data="x" * 300000).status_code)
    except requests.ConnectionError: seen.append("failed")
print(*seen, file=open("seen", "a"))
print(*seen)
sys.exit(set(seen) != {200})`);
const seen = (folder) => folder.read("seen").trim().split("\n");

describe("what is opened", together, () => {
  it("an undeclared host is tunnelled, and verified against the user's own roots", async (t) => {
    const [api, other] = [await site(t), await site(t)];
    const folder = stage(t, {
      dependencies: { api: declare(api) },
      command: `curl -sSf -w '%{certs}' -o /dev/null ${other.url} >certs && curl -sSf ${api.url}`,
    });
    await assertFaulted(folder, { env: { CURL_CA_BUNDLE: other.ca } });
    assert.equal(other.requests.length, 2);
    assert.ok(folder.read("certs").includes(fs.readFileSync(other.ca, "utf8").trim()));
  });

  for (const tls of [true, false]) {
    const scheme = tls ? "https" : "http";
    it(`${scheme}: two dependencies and an undeclared path share a connection`, async (t) => {
      const host = await site(t, { tls });
      const paths = ["/mail/a", "/mail/api/b", "/mail/apiary", "/drive", "/mail/api?c"];
      const folder = stage(t, {
        dependencies: { api: declare(host, "/mail/api"), mail: declare(host, "/mail") },
        command: visits(...paths.map((each) => host.url + each)),
      });
      await assertFaulted(folder);
      assert.deepEqual(seen(folder), ["200 200 200 200 200", "200 503 200 200 503"]);
      assert.ok(host.requests.every(({ bytes }) => bytes === 300000));
    });

    it(`${scheme}: the rest of a lone dependency's host is spared`, async (t) => {
      const host = await site(t, { tls });
      const folder = stage(t, {
        dependencies: { api: declare(host, "/v1") },
        command: visits(`${host.url}/drive`, `${host.url}/v1/a`, `${host.url}/v10`),
      });
      await assertFaulted(folder);
      assert.deepEqual(seen(folder), ["200 200 200", "200 503 200"]);
    });

    it(`${scheme}: refuse counts attempts, and spares other hosts`, async (t) => {
      const [api, other] = [await site(t, { tls }), await site(t, { tls })];
      const folder = stage(t, {
        dependencies: { api: declare(api) },
        command: visits(api.url, other.url, api.url, api.url, api.url),
        fault: { kind: "outage", target: "api", mode: "refuse", count: 3 },
        env: tls ? { REQUESTS_CA_BUNDLE: other.ca } : {},
      });
      assert.equal((await assertFaulted(folder)).faults_fired, 3);
      assert.equal(seen(folder)[1], "failed 200 failed failed 200");
    });

    it(`${scheme}: a lost reply on a shared host is a reset after the write`, async (t) => {
      const host = await site(t, { tls });
      const folder = stage(t, {
        dependencies: { api: declare(host, "/a"), b: declare(host, "/b") },
        command: visits(`${host.url}/b`, `${host.url}/a`, `${host.url}/b`),
        fault: { kind: "outage", target: "api", mode: "lost-reply" },
      });
      await assertFaulted(folder);
      assert.equal(seen(folder)[1], "200 failed 200");
      assert.equal(host.requests.length, 6);
    });
  }

  it("a dependency's own variable still works beside it", async (t) => {
    const [api, other] = [await site(t), await site(t, { tls: false })];
    const folder = stage(t, {
      dependencies: {
        api: { protocol: "http", upstream: other.url, env: "API_URL" },
        hard: declare(api),
      },
      command: `curl -sSf ${api.url} && curl -sSf "$API_URL"`,
    });
    await assertFaulted(folder);
    assert.deepEqual([api.requests.length, other.requests.length], [2, 1]);
  });

  it("an upstream that squall does not trust is not vouched for", async (t) => {
    const api = await site(t);
    const dependencies = { api: { ...declare(api), ca: undefined } };
    const run = await stage(t, { dependencies, command: ["curl", "-sSf", api.url] }).run();
    assert.equal(run.experiments.it.verdict, "inconclusive");
    assert.match(run.output, /not trusted/);
    assert.match(run.output, /ca: ca\.pem/);
    assert.equal(api.requests.length, 0);
  });

  it("bad requests get an error, and a dead host fails as a dead host", async (t) => {
    const api = await site(t);
    const dead = `127.0.0.1:${await freePort()}`;
    const requests = [
      "CONNECT nonsense HTTP/1.1\r\n\r\n",
      "GET /no-host HTTP/1.1\r\n\r\n",
      "GET ftp://localhost/ HTTP/1.1\r\n\r\n",
      "\x01\x02 junk\r\n\r\n",
      `CONNECT ${dead} HTTP/1.1\r\n\r\n`,
      `GET http://${dead}/ HTTP/1.1\r\n\r\n`,
    ];
    const folder = stage(t, {
      dependencies: { api: declare(api) },
      command: `${process.execPath} raw.mjs >seen; curl -sSf ${api.url}`,
      files: {
        "raw.mjs": `import net from "node:net"; import { text } from "node:stream/consumers";
          for (const request of ${JSON.stringify(requests)}) {
            const socket = net.connect(new URL(process.env.HTTP_PROXY).port, "127.0.0.1");
            socket.setNoDelay().write(request.slice(0, 3));
            setTimeout(() => socket.write(request.slice(3)), 10);
            console.log(await text(socket).then((x) => x.split(" ")[1], (x) => x.code));
          }`,
      },
    });
    await assertFaulted(folder);
    assert.deepEqual(seen(folder), ["400", "400", "400", "400", "502", "ECONNRESET"]);
  });

  it("a tunnel carries megabytes to a slow reader, and a half close", async (t) => {
    const api = await site(t);
    const echo = net.createServer({ allowHalfOpen: true }, (socket) => socket.pipe(socket));
    await new Promise((resolve) => echo.listen(0, "127.0.0.1", resolve));
    t.after(() => echo.close());
    const folder = stage(t, {
      dependencies: { api: declare(api) },
      command: `${process.execPath} echo.mjs >>seen; curl -sSf ${api.url}`,
      files: {
        "echo.mjs": `import net from "node:net"; import { randomBytes } from "node:crypto";
          import { buffer } from "node:stream/consumers"; import { setTimeout } from "node:timers/promises";
          const socket = net.connect(new URL(process.env.HTTP_PROXY).port, "127.0.0.1");
          const sent = randomBytes(20_000_000);
          socket.write("CONNECT localhost:${echo.address().port} HTTP/1.1\\r\\n\\r\\n");
          socket.end(sent);
          await setTimeout(200);
          const got = await buffer(socket);
          console.log(got.subarray(got.indexOf("\\r\\n\\r\\n") + 4).equals(sent));`,
      },
    });
    await assertFaulted(folder);
    assert.deepEqual(seen(folder), ["true", "true"]);
  });
});

describe("the run's CA", together, () => {
  it("is the agent's alone, holds no key, and is gone afterwards", async (t) => {
    const api = await site(t);
    const own = certificate(t, "DNS:localhost");
    const folder = stage(t, {
      dependencies: { api: declare(api) },
      services: [{ command: "env >service.env" }],
      command: `env >agent.env; cp -r "$(dirname "$SSL_CERT_FILE")/." ca; curl -sSf ${api.url}`,
      task: { reset: "env >reset.env", verify: "env >verify.env" },
      env: { NODE_EXTRA_CA_CERTS: "own.pem", SSL_CERT_FILE: "own.pem" },
      files: { "own.pem": own.key + own.cert, "tmp/.keep": "" },
    });
    const options = { env: { TMPDIR: folder.path("tmp"), NO_PROXY: "kept.test,.localhost" } };
    await assertFaulted(folder, options);

    for (const name of ["service.env", "reset.env", "verify.env"])
      assert.doesNotMatch(folder.read(name), /https?_proxy|squall-ca/i, name);
    assert.match(folder.read("agent.env"), /^NODE_USE_ENV_PROXY=1$/m);
    assert.match(folder.read("agent.env"), /^no_proxy=kept.test,127.0.0.1:\d+$/m);
    assert.deepEqual(fs.readdirSync(folder.path("tmp")), [".keep"]);
    assert.deepEqual(fs.readdirSync(folder.path("ca")), ["bundle.pem", "extra.pem"]);
    for (const name of ["ca/bundle.pem", "ca/extra.pem"]) {
      assert.ok(folder.read(name).includes(own.cert));
      assert.doesNotMatch(folder.read(name), /KEY-----/);
    }
    const system = fs.readFileSync("/etc/ssl/certs/ca-certificates.crt", "utf8");
    const bundle = folder.read("ca/bundle.pem");
    for (const block of system.match(/-----BEGIN[^]+?END CERTIFICATE-----/g))
      assert.ok(bundle.includes(block));

    await assertFaulted(folder, options);
    const [first, second] = [bundle, folder.read("ca/bundle.pem")].map(
      (text) => new X509Certificate(text),
    );
    assert.match(first.subject, /squall/);
    assert.ok(!first.publicKey.equals(second.publicKey));
  });

  it("is not made where nothing is intercepted", async (t) => {
    const api = await site(t, { tls: false });
    const folder = stage(t, {
      dependencies: { api: { protocol: "http", upstream: api.url, env: "API_URL" } },
      command: `env >agent.env; curl -sSf "$API_URL"`,
    });
    await assertFaulted(folder);
    assert.doesNotMatch(folder.read("agent.env"), /proxy|squall-ca/i);
  });
});

describe("behind the user's own proxy", together, () => {
  for (const tls of [true, false]) {
    it(`${tls ? "https" : "http"}: other hosts go on through it, unless exempt`, async (t) => {
      const corporate = await corporateProxy(t);
      const api = await site(t, { tls });
      const far = await site(t, { tls, name: "127.0.0.2" });
      const near = await site(t, { tls, name: "127.0.0.3" });
      const folder = stage(t, {
        dependencies: { api: declare(api) },
        command: visits(far.url, near.url, api.url),
        env: tls ? { SSL_CERT_FILE: far.ca, CURL_CA_BUNDLE: near.ca } : {},
      });
      await assertFaulted(folder, { env: { ...corporate.env, NO_PROXY: "127.0.0.3/32" } });
      assert.deepEqual(seen(folder), ["200 200 200", "200 200 503"]);
      assert.deepEqual(corporate.asked, [far.authority, far.authority]);
      assert.ok(far.requests.every(({ headers }) => !headers["proxy-authorization"]));
    });

    it(`${tls ? "https" : "http"}: squall reaches a declared host through it`, async (t) => {
      const corporate = await corporateProxy(t);
      const api = await site(t, { tls, name: "127.0.0.2" });
      const folder = stage(t, { dependencies: { api: declare(api) }, command: visits(api.url) });
      await assertFaulted(folder, { env: corporate.env });
      assert.deepEqual(corporate.asked, [api.authority]);
    });
  }

  it("so it does when the agent takes the host from a variable", async (t) => {
    const corporate = await corporateProxy(t);
    const api = await site(t, { name: "127.0.0.2" });
    const dependencies = { api: { ...declare(api), env: "API_URL" } };
    const folder = stage(t, { dependencies, command: 'curl -sSf "$API_URL"' });
    await assertFaulted(folder, { env: corporate.env });
    assert.deepEqual(corporate.asked, [api.authority]);
  });

  it("its refusal is named, and its password is not", async (t) => {
    const corporate = await corporateProxy(t);
    const api = await site(t, { name: "127.0.0.2" });
    const folder = stage(t, { dependencies: { api: declare(api) }, command: visits(api.url) });
    const HTTPS_PROXY = corporate.url.replace("//", "//ann:not-the-password@");
    const run = await folder.run([], { env: { HTTPS_PROXY } });
    assert.equal(run.experiments.it.verdict, "inconclusive");
    assert.match(run.output, /it answered 407/);
    assert.doesNotMatch(run.output + folder.read(run.json.history), /not-the-password/);
  });

  it("a SOCKS proxy is refused, not bypassed", async (t) => {
    const api = await site(t);
    const folder = stage(t, { dependencies: { api: declare(api) }, command: "touch ran" });
    const run = await folder.squall(["run"], { env: { ALL_PROXY: "socks5://127.0.0.1:1" } });
    assert.equal(run.code, 2);
    assert.match(run.stderr, /ALL_PROXY is not the URL of an http/);
    assert.ok(!folder.has("ran"));
  });
});
