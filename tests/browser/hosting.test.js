// The page and the client on another origin than the server's, with no special headers.

import assert from "node:assert/strict";
import { cpSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { after, test } from "node:test";

import { build } from "vite";

import { listen, scratch, Server, SITE } from "./support/blindsight.js";
import { calibrateColours, LABELS, NAME, swatch } from "./support/colours.js";
import { launchBrowser, Visitor } from "./support/visitor.js";
import { KEY_PART, Wire } from "./support/wire.js";

/** @type {Record<string, string>} */
const TYPES = {
  ".css": "text/css",
  ".html": "text/html",
  ".js": "text/javascript",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};

const host = createServer(async (request, response) => {
  const path = new URL(String(request.url), "http://host").pathname.replace(/\/$/, "/index.html");
  const body = await readFile(join(scratch("host"), path)).catch(() => undefined);
  response.writeHead(body ? 200 : 404, { "Content-Type": TYPES[extname(path)] ?? "" }).end(body);
});
const origin = await listen(host);
cpSync(SITE, scratch("host/demo"), { recursive: true });

const browser = await launchBrowser();
const server = await new Server().start(
  (await calibrateColours()).folder,
  "--allow-origin",
  origin,
);
const wire = await new Wire().open(server.origin);
const visitor = await Visitor.arrive(browser);
after(() => Promise.all([browser.close(), wire.close(), server.stop(), host.close()]));

test("a static host asks for a server, and works against the one that is named", async () => {
  await visitor.open(`${origin}/demo/`, "offline");
  await visitor.expectAccessible();
  await visitor.page.getByLabel("Server address").fill(wire.origin);
  await Promise.all([visitor.page.waitForURL(/server=/), visitor.press("Connect")]);
  await visitor.expect("idle");

  await visitor.choose(await swatch("blue"));
  assert.equal((await visitor.answer())[0]?.label, LABELS[2]);
  assert.deepEqual(
    new Set(visitor.requested.map((url) => new URL(url).origin)),
    new Set([origin, wire.origin]),
  );
});

test("the page can connect to no third origin", async () => {
  const reaches = (/** @type {string} */ url) =>
    visitor.page.evaluate(
      (url) =>
        fetch(`${url}/v2`).then(
          ({ ok }) => ok,
          () => false,
        ),
      url,
    );
  assert.equal(await reaches(wire.origin), true);
  assert.equal(await reaches(server.origin), false);
  await visitor.page.close();
  visitor.faults = [];
});

test("each server has a key of its own", async () => {
  await visitor.open(`${origin}/demo/?server=${server.origin}`);
  assert.match(await visitor.page.locator("#key-status").innerText(), /none yet/);
});

test("an address that is no server's gets a plain message", async () => {
  await visitor.open(`${origin}/demo/?server=javascript:alert(1)`, "offline");
  assert.match(await visitor.page.getByRole("alert").innerText(), /starts with https/);
});

/**
 * Someone else's page, which classifies two inputs given as numbers.
 * @param {string} specifier
 */
function application(specifier) {
  return `<!doctype html><script type="module">
    import { Client } from "${specifier}";
    const client = await Client.open(${JSON.stringify(wire.origin)});
    const model = await client.model(${JSON.stringify(NAME)});
    const inputs = new Float32Array(2 * 3 * 256).fill(1, 256, 512).fill(1, 1280);
    const { outputs } = await client.predict(model, inputs);
    document.title = outputs.map(({ classes }) => classes[0].label).join();
  </script>`;
}

/** @param {string} path */
async function expectApplicationWorks(path) {
  wire.exchanges = [];
  await visitor.page.goto(`${origin}${path}`);
  await visitor.page.waitForFunction("document.title");
  assert.equal(await visitor.page.title(), "green,blue");
  assert.deepEqual(wire.accepted(KEY_PART), []);
}

test("the client works from a bare script tag", async () => {
  writeFileSync(scratch("host/bare.html"), application("./demo/client/index.js"));
  await expectApplicationWorks("/bare.html");
});

test("the client works as a package in a Vite build", async () => {
  const root = scratch("application");
  cpSync(join(SITE, "client"), join(root, "node_modules/blindsight-client"), { recursive: true });
  writeFileSync(join(root, "index.html"), application("blindsight-client"));
  await build({ root, base: "./", logLevel: "error", build: { outDir: scratch("host/vite") } });
  await expectApplicationWorks("/vite/");
});
