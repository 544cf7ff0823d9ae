// A server that has API tokens, and that restarts under the page. The tests share one visitor.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { blindsight, Server } from "./support/blindsight.js";
import { calibrateColours, LABELS, swatch } from "./support/colours.js";
import { launchBrowser, until, Visitor } from "./support/visitor.js";
import { SUBMISSION, Wire } from "./support/wire.js";

const { folder } = await calibrateColours();
const browser = await launchBrowser();
const server = await new Server().start(folder, "--no-worker");
const { token } = await blindsight("token", "create", "clinic", "--data", server.data);
const wire = await new Wire().open(server.origin);
const visitor = await Visitor.arrive(browser);
after(() => Promise.all([browser.close(), wire.close(), server.stop()]));

/** @param {string} text */
async function enterToken(text) {
  await visitor.page.getByLabel("API token").fill(text);
  await Promise.all([visitor.page.waitForEvent("load"), visitor.press("Continue")]);
}

test("the page asks for a token until it has the right one", async () => {
  await visitor.open(wire.origin, "offline");
  const alert = visitor.page.getByRole("alert");
  await alert.getByText("needs an API token").waitFor();
  await enterToken("wrong");
  await alert.getByText("wrong or has been revoked").waitFor();
  await enterToken(` ${token} `);
  await visitor.page.locator("body[data-state=idle]").waitFor();
  assert(wire.exchanges.every(({ line }) => !line.includes(token)));
});

test("the page waits through a restart for the job that it has queued", async () => {
  await visitor.choose(await swatch("red"));
  await until(() => wire.accepted(SUBMISSION).length);
  await server.stop();
  await server.start(folder);
  assert.equal((await visitor.answer())[0]?.label, LABELS[0]);
  assert.equal(wire.accepted(SUBMISSION).length, 1);
});

test("a revoked token is named, and is not taken for a lost key set", async () => {
  await blindsight("token", "revoke", "clinic", "--data", server.data);
  await visitor.choose(await swatch("blue"));
  assert.match(await visitor.failure(), /revoked/);
  assert.equal(wire.accepted(/^POST \/v2\/keys$/).length, 1);
});
