// The commons in real Chromium, under its own content security policy.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";

import { launchChromium } from "../support/chromium.js";
import { acceptance, checkout, commons, crawl, onEngines, parcel } from "../support/commons.js";

const hostile = `<img id="injected" src="/injected"><script>1</script> &amp; "]]> ${"W".repeat(60)}`;
const phone = { width: 390, height: 844 };

onEngines("the commons' pages", async (t, engine) => {
  const site = await commons(t, engine);
  const token = await site.token("read,publish,note,admin", "shop,vault", "--agent", hostile.slice(0, 60), "--operator", "ada");
  const here = await checkout(t);
  const odd = { ...parcel("<odd>", hostile, { name: "<b>odd" }), acceptances: [acceptance(hostile)] };
  await site.post("/p/shop/runs", token, odd);
  const { run } = await here.run(1);
  await here.exits(0, ["publish", "--to", `${site.url}/p/shop/`], { SQUALL_TOKEN: token });
  await site.post("/p/shop/notes", token, { text: hostile, experiment: "calendar-down" });
  await site.post("/p/shop/corrections", token, { text: "The calendar was a mock.", corrects: 3 });
  await site.post("/p/shop/visibility", token, { public: true });
  await site.post("/p/vault/runs", token, parcel("secret"));

  const browser = await launchChromium(t);
  const page = await browser.newPage({ javaScriptEnabled: false, viewport: phone });
  const follow = (name) => page.getByRole("link", { name, exact: true }).first().click();

  await t.test("lead a stranger from the front page to the evidence", async () => {
    await page.goto(site.url);
    assert.doesNotMatch(await page.locator("main").innerText(), /vault/);
    await follow("shop");
    await follow("calendar-down");
    assert.match(await page.locator(".badge").first().innerText(), /open/);
    assert.ok((await page.locator(".timeline").first().boundingBox()).width > 300);
    assert.ok((await page.locator("article").first().innerText()).includes(hostile));
    await page.getByRole("link", { name: run }).first().click();
    const top = async (text) => (await page.getByText(text).first().boundingBox()).y;
    assert.ok((await top("was a mock")) < (await page.locator("h1").boundingBox()).y);
  });

  await t.test("search with a plain form", async () => {
    await page.goto(site.url);
    await page.getByRole("searchbox").fill('"]]> <IMG');
    await page.getByRole("button", { name: "Search" }).click();
    await page.waitForURL(/search\.html/);
    assert.equal(await page.getByRole("searchbox").inputValue(), '"]]> <IMG');
    assert.equal(await page.locator("article").count(), 3);
  });

  await t.test("are styled, keep text as text, fit a phone and ask for nothing", async () => {
    const routes = Object.keys(await crawl(site)).filter((route) => route.includes(".html"));
    assert.ok(routes.length >= 12, `${routes}`);
    for (const route of ["/", "/p/vault/", ...routes]) {
      const [requests, complaints] = [[], []];
      page.on("request", (request) => requests.push(request.url()));
      page.on("console", (message) => /Policy/.test(message.text()) && complaints.push(message.text()));
      await page.goto(site.url + route);
      page.removeAllListeners("request").removeAllListeners("console");
      assert.deepEqual([requests, complaints], [[site.url + route], []]);
      const seen = await page.locator("html").evaluate((html) => ({
        width: html.scrollWidth,
        paper: getComputedStyle(html.querySelector("body")).backgroundColor,
        injected: html.querySelectorAll("#injected, img, script").length,
      }));
      assert.deepEqual(seen, { width: phone.width, paper: "rgb(253, 252, 250)", injected: 0 }, route);
    }
  });

  await t.test("would run no script and take no style, if one got in", async () => {
    const scripted = await browser.newPage();
    await scripted.goto(site.url);
    await assert.rejects(scripted.addStyleTag({ content: "body{color:red}" }), /Policy/);
    await scripted.addScriptTag({ content: "document.title = 'ran'" }).catch(() => {});
    assert.equal(await scripted.title(), "squall commons");

    const feed = (await site.get("/p/shop/feed.xml")).body;
    const entries = await scripted.evaluate((text) => {
      const parsed = new globalThis.DOMParser().parseFromString(text, "application/xml");
      return parsed.querySelector("parsererror")?.textContent ?? parsed.querySelectorAll("entry").length;
    }, feed);
    assert.equal(entries, 6);
  });

  await t.test("show a private project to whoever signs in", async () => {
    const member = await browser.newPage({ httpCredentials: { username: "", password: token } });
    const link = `${site.url}/p/vault/search.html?q=nothing+much`;
    assert.equal((await member.goto(link)).status(), 404);
    await member.getByRole("link", { name: "Sign in" }).click();
    await member.waitForURL(link);
    await member.getByRole("link", { name: "vault" }).click();
    assert.equal(await member.locator("h1").innerText(), "1 open");
  });

  // A failure in a file of another name, which a checkout with no ledger then fixes and breaks.
  const [first, fresh] = [await checkout(t), await checkout(t)];
  const file = "ops' plan.yaml";
  for (const one of [first, fresh]) fs.renameSync(one.path("squall.yaml"), one.path(file));
  const team = await site.token("publish,admin", "team");
  const publish = (from) => from.exits(0, ["publish", "--to", site.url], { SQUALL_TOKEN: team });
  const failed = await first.run(1, {}, "-f", file);
  await publish(first);
  await site.post("/p/team/visibility", team, { public: true });
  const open = (route) => page.goto(`${site.url}/p/team/${route}`);
  const text = (selector) => page.locator(selector).first().innerText();

  await t.test("give a command that closes the failure, and qualify the pass", async () => {
    await open("experiments/calendar-down.html");
    const words = execFileSync("sh", ["-c", `printf '%s\\n' ${await text("pre.command")}`]);
    await fresh.exits(0, `${words}`.trim().split("\n").slice(1), { CAREFUL: "always" });
    await publish(fresh);
    await open("index.html");
    assert.match(await text("main > :first-child"), /calendar-down: open → fixed/);
    assert.match(await text("tbody tr"), /✓ fixed[^]*Ran in staging\. .*warning.* Not seen: /);
  });

  await t.test("lead with a regression, and tell an old run's reader of it", async () => {
    await open("index.html");
    await page.locator(".changes a").click();
    const fix = page.url();
    await fresh.run(1, {}, "-f", file);
    await publish(fresh);
    await open("index.html");
    assert.match(await text("main > :first-child"), /calendar-down: fixed → open/);
    await page.locator(".changes a").click();
    assert.match(await text("main > :first-child"), /calendar-down: fixed → open/);
    assert.equal(await page.locator(".today").count(), 0);
    await page.goto(fix);
    assert.match(await text("section .meta"), /fixed.*today: .*open/);
  });

  await t.test("lead from the words of a fix to its finding", async () => {
    const { id, fix } = failed.experiments[0].findings[0];
    for (const words of [id, fix.split(" ").slice(0, 5).join(" ")]) {
      await open(`search.html?q=${encodeURIComponent(words)}`);
      await page.getByRole("link", { name: `${id} in calendar-down` }).first().click();
      assert.ok((await text(":target")).includes(fix), words);
    }
  });
}, ["SQLite"]);
