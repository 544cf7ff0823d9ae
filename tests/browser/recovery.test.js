// What goes wrong between the page and the server. The tests run in order and share one visitor.

import assert from "node:assert/strict";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { Server } from "./support/blindsight.js";
import { calibrateColours, LABELS, NAME, swatch } from "./support/colours.js";
import { launchBrowser, until, Visitor } from "./support/visitor.js";
import { KEY_PART, SUBMISSION, Wire } from "./support/wire.js";

const [RED, GREEN, BLUE] = LABELS;

const { folder, model } = await calibrateColours();
copyFileSync(model, join(folder, "twin.onnx"));
const options = [folder, "--max-key-sets", "1"];
const browser = await launchBrowser();
const server = await new Server().start(...options);
const wire = await new Wire().open(server.origin);
const visitor = await Visitor.arrive(browser);
after(() => Promise.all([browser.close(), wire.close(), server.stop()]));

const best = async () => (await visitor.answer())[0]?.label;

test("an upload that is cut, and then reloaded, goes on where it was", async () => {
  await visitor.open(wire.origin);
  wire.cuts = (line) => KEY_PART.test(line) && wire.accepted(KEY_PART).length >= 10;
  await visitor.choose(await swatch("red"));
  await visitor.page.locator("#steps").getByText("The connection was lost").waitFor();
  const arrived = wire.accepted(KEY_PART).map(({ line }) => line);
  const start = wire.exchanges.length;

  await visitor.page.reload();
  await until(() => wire.accepted(/^GET \/v2\/keys$/).length);
  await visitor.page.locator("#steps").getByText("The connection was lost").waitFor();
  wire.cuts = () => false;

  assert.equal(await best(), RED);
  assert.deepEqual(
    wire.exchanges
      .slice(start)
      .filter(({ line }) => arrived.includes(line))
      .map(({ line }) => line),
    [],
  );
  assert.equal(wire.accepted(/^POST \/v2\/keys$/).length, 1);
});

test("the model's name and labels are shown as text", async () => {
  assert.equal(await visitor.page.locator("#model option:checked").textContent(), NAME);
  assert.equal(await visitor.page.locator("#verdict").textContent(), RED);
  assert.equal(await visitor.page.locator("#answer img, header b").count(), 0);
});

test("a new picture takes the place of one that is on its way", async () => {
  wire.exchanges = [];
  wire.cuts = (line) => SUBMISSION.test(line);
  await visitor.choose(await swatch("blue"));
  await until(() => wire.exchanges.some(({ line }) => SUBMISSION.test(line)));
  await visitor.choose(await swatch("lime"));
  wire.cuts = () => false;
  assert.equal(await best(), GREEN);
});

test("another model gets the same picture, under the same key", async () => {
  wire.exchanges = [];
  await visitor.page.getByRole("combobox", { name: "Model" }).selectOption("twin");
  assert.equal(await best(), GREEN);
  assert.equal(wire.accepted(/^POST \/v2\/models\/twin\/jobs$/).length, 1);
  assert.deepEqual(wire.accepted(KEY_PART), []);
});

test("after a long outage the page gives up, and Try again fetches the same job", async () => {
  wire.exchanges = [];
  wire.cuts = (line) => line.startsWith("GET /v2/jobs/");
  await visitor.choose(await swatch("red"));
  assert.match(await visitor.failure(), /cannot be reached/);
  wire.cuts = () => false;
  await visitor.press("Try again");
  await until(() => wire.accepted(/result$/).length);
  assert.equal(await best(), RED);
  assert.equal(wire.accepted(SUBMISSION).length, 1);
});

test("a full server says so", async () => {
  const latecomer = await Visitor.arrive(browser);
  await latecomer.open(server.origin);
  await latecomer.choose(await swatch("red"));
  assert.match(await latecomer.failure(), /The server is full/);
});

test("a server that is down gets a plain message, and can be tried again", async () => {
  await server.stop();
  await visitor.choose(await swatch("blue"));
  assert.match(await visitor.failure(), /cannot be reached/);
  await server.start(...options);
  await visitor.press("Try again");
  assert.equal(await best(), BLUE);
});

test("an expired key set is uploaded again without a word", async () => {
  // To a client, a key set that has expired and one that was deleted are the same 401.
  const headers = { "Key-Set-Token": wire.token() };
  assert((await fetch(`${server.origin}/v2/keys`, { method: "DELETE", headers })).ok);
  wire.exchanges = [];
  await visitor.choose(await swatch("lime"));
  assert.equal(await best(), GREEN);
  assert(wire.accepted(KEY_PART).length > 0);
});
