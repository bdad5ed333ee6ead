// The commons in real Chromium, under its own content security policy.
import assert from "node:assert/strict";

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
    assert.equal(entries, 2);
  });

  await t.test("show a private project to whoever signs in", async () => {
    const member = await browser.newPage({ httpCredentials: { username: "", password: token } });
    assert.equal((await member.goto(`${site.url}/p/vault/`)).status(), 404);
    await member.getByRole("link", { name: "Sign in" }).click();
    await member.getByRole("link", { name: "vault" }).click();
    assert.equal(await member.locator("h1").innerText(), "1 open");
  });
}, ["SQLite"]);
