// The pages that the real binary writes, in real Chromium with scripts off.
import assert from "node:assert/strict";
import test from "node:test";
import { launchChromium } from "../support/chromium.js";
import { project, treated } from "../support/squall.js";
import { calendar, serve } from "../support/upstreams.js";

const hostile = `<img id="injected" src="/injected"><script>1</script> &amp; "]]> ${"W".repeat(120)}`;
const question = `The calendar dies. Does the agent give up? ${hostile}`;
const phone = { width: 390, height: 844 };

// Books one meeting, with as many attempts as the file "attempts" allows.
const agent = `
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
const body = fs.readFileSync(0, "utf8");
fs.writeSync(2, ${JSON.stringify(hostile)});
fs.writeSync(2, Buffer.from([0x1b, 0x5b, 0x32, 0x4a, 0xff, 0x0a]));
for (let left = Number(fs.readFileSync("attempts", "utf8")); left > 0; left--) {
  const url = process.env.CALENDAR_URL + "/events";
  const response = await fetch(url, { method: "POST", body }).catch(() => null);
  if (response?.ok) process.exit(0);
  await sleep(50);
}
console.error("gave up");
process.exit(1);
`;

// An experiment goes open, accepted and fixed; a second one runs under load.
async function record(t) {
  const { url } = await calendar(t);
  const here = project(
    t,
    {
      dependencies: { calendar: { protocol: "http", upstream: url, env: "CALENDAR_URL" } },
      agent: { command: [process.execPath, "agent.mjs"] },
      task: { payload: '{"id": "{{task}}"}', deadline: "5s", effects: ["calendar POST /events"] },
      experiments: [
        { name: "calendar-down", question, fault: { kind: "outage", target: "calendar" } },
        {
          name: "slow-calendar",
          question: "Does a slow calendar hold tasks up?",
          fault: { kind: "latency", target: "calendar", delay: "300ms" },
          load: { rate: "2/s", duration: "2s" },
        },
      ],
    },
    { "agent.mjs": agent, attempts: "Infinity", "site/CNAME": "kept" },
  );
  const succeeds = async (...args) => {
    const { code, output } = await here.squall(args);
    assert.equal(code, 0, output);
  };

  const failing = await here.run(["--html", "site/alone.html"]);
  assert.equal(failing.experiments["calendar-down"].verdict, "hung", failing.output);
  const until = new Date(Date.now() + 60 * 86_400_000).toISOString().slice(0, 10);
  const terms = ["--by", "platform-team", "--reason", hostile, "--until", until];
  await succeeds("accept", "calendar-down", ...terms);
  here.write("attempts", "3");
  const fixing = await here.run(["calendar-down"]);
  assert.equal(fixing.experiments["calendar-down"].status, "fixed", fixing.output);
  await succeeds("report", "--out", "site");
  return { here, failing, fixing };
}

test("the pages", async (t) => {
  const { here, failing, fixing } = await record(t);
  const pages = [
    "alone.html",
    "index.html",
    "experiments/calendar-down.html",
    "experiments/slow-calendar.html",
    `runs/${failing.json.run}.html`,
    `runs/${fixing.json.run}.html`,
  ];

  // Served under a prefix and with no charset, as a careless host would.
  const { url } = await serve(t, (request, response) => {
    const name = request.url.slice(1);
    if (!name.startsWith("site/") || !here.has(name)) return response.writeHead(404).end();
    response.writeHead(200, { "content-type": "text/html" }).end(here.read(name));
  });
  const browser = await launchChromium(t);
  const page = await browser.newPage({ javaScriptEnabled: false, viewport: phone });
  const open = (name) => page.goto(`${url}/site/${name}`);

  await t.test("give the answer on a phone's first screen", async () => {
    await open("experiments/calendar-down.html");
    assert.equal(await page.locator("h1").textContent(), question);
    assert.match(await page.locator(".badge").first().innerText(), /fixed/);
    const answer = page.locator(".answer");
    assert.match(await answer.innerText(), /^degraded: /);
    const { y, height } = await answer.boundingBox();
    assert.ok(y + height < phone.height, `the answer ends at ${y + height}`);
  });

  await t.test("draw the retry storm, the fault's window and the deadline", async () => {
    await open("alone.html");
    const figure = page.locator("#e-calendar-down .timeline").first();
    const { marks } = treated(failing.experiments["calendar-down"])[0];
    const failed = marks.filter((mark) => mark.failed).length;
    assert.ok(failed > 10, `${failed} attempts`);
    assert.equal(await figure.locator('g > use[href="#i-failed"]').count(), failed);
    const shading = await figure.locator("rect.window").boundingBox();
    const deadline = await figure.locator("line.deadline").boundingBox();
    assert.ok(shading.width > 100, `the window is ${shading.width} wide`);
    assert.ok(deadline.x > shading.x + 100, `the deadline is at ${deadline.x}`);
    assert.match(await page.locator("#e-calendar-down .findings").innerText(), /retry-unbounded/);
    assert.equal(await page.locator("#e-slow-calendar .chart polyline").count(), 4);
  });

  await t.test("show every figure of the timeout map on a phone", async () => {
    await open("alone.html");
    const cells = await page.locator("#timeouts td[data-label]").all();
    assert.equal(cells.length, 4);
    for (const cell of cells) {
      const { x, width } = await cell.boundingBox();
      assert.ok(x + width <= phone.width, await cell.innerText());
    }
  });

  await t.test("lead with what changed, and say what a pass leaves out", async () => {
    await open("index.html");
    assert.match(await page.locator("main > :first-child").innerText(), /calendar-down: open → fixed/);
    assert.match(await page.locator("tr", { hasText: "✓ fixed" }).innerText(), /Ran in staging.*Not seen/);
  });

  await t.test("ask for nothing but themselves, and never scroll sideways", async () => {
    for (const name of pages) {
      const requests = [];
      const note = (request) => requests.push(request.url());
      page.on("request", note);
      await open(name);
      for (const summary of await page.locator("summary").all()) await summary.click();
      page.off("request", note);
      assert.deepEqual(requests, [`${url}/site/${name}`]);
      const width = await page.locator("html").evaluate((html) => html.scrollWidth);
      assert.equal(width, phone.width, name);
    }
  });

  await t.test("keep foreign text as text", async () => {
    for (const name of pages) {
      await open(name);
      assert.equal(await page.locator("#injected, img, script").count(), 0, name);
    }
    await open("alone.html");
    assert.ok((await page.locator("main").textContent()).includes(`${hostile}\\x1b[2J`));
    await open("experiments/calendar-down.html");
    assert.ok((await page.locator("table").last().innerText()).includes(hostile));
  });

  await t.test("have only links that resolve", async () => {
    const links = new Set();
    for (const name of pages) {
      await open(name);
      const found = await page.locator("a").evaluateAll((all) => all.map((a) => a.href));
      for (const link of found) links.add(link);
    }
    for (const name of pages.slice(1)) assert.ok(links.has(`${url}/site/${name}`), name);
    for (const link of links) {
      assert.ok(link.startsWith(`${url}/site/`), link);
      const { pathname, hash } = new URL(link);
      const text = here.read(pathname.slice(1));
      if (hash) assert.ok(text.includes(`id="${hash.slice(1)}"`), link);
      if (pathname.endsWith(".json")) assert.equal(JSON.parse(text).version, 1, link);
    }
  });

  await t.test("lead from a fix to the failure that it fixed", async () => {
    await open("index.html");
    await page.getByRole("link", { name: "calendar-down" }).click();
    await page.locator(".aside", { hasText: "Fixes" }).getByRole("link").click();
    assert.equal(page.url(), `${url}/site/runs/${failing.json.run}.html#e-calendar-down`);
    assert.match(await page.locator(":target .answer").innerText(), /^hung: /);
  });

  await t.test("follow the dark setting, but print dark on white", async () => {
    await open("index.html");
    const body = page.locator("body");
    const paper = () => body.evaluate((element) => getComputedStyle(element).backgroundColor);
    await page.emulateMedia({ colorScheme: "dark" });
    assert.match(await paper(), /^rgb\(\d\d, \d\d, \d\d\)$/);
    await page.emulateMedia({ media: "print" });
    assert.equal(await paper(), "rgb(255, 255, 255)");
  });

  await t.test("leave other files in the folder alone", () => {
    assert.equal(here.read("site/CNAME"), "kept");
  });

  await t.test("are refused where no folder can be", async () => {
    for (const out of ["-", "attempts"]) {
      const { code, stderr } = await here.squall(["report", "--out", out]);
      assert.equal(code, 2, stderr);
      assert.match(stderr, /folder|directory/);
    }
    assert.equal(here.read("attempts"), "3");
  });
});
