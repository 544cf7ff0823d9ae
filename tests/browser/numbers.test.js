// Models that take a table's rows and give something else than a class.

import assert from "node:assert/strict";
import { mkdirSync, readFileSync } from "node:fs";
import { after, test } from "node:test";

import { blindsight, python, scratch, Server } from "./support/blindsight.js";
import { launchBrowser, Visitor } from "./support/visitor.js";

const folder = scratch("served");
mkdirSync(folder);
python("tables.py", scratch(""));
for (const [name, ...options] of [["price"], ["survey", "--labels", "roomy,old"]]) {
  await blindsight(
    ...["keyparams", "-m", scratch(`${name}.onnx`), "-c", scratch("houses.csv"), ...options],
    ...["-o", scratch(`${name}.json`), "--calibrated-model-path", `${folder}/${name}.onnx`],
  );
}

const browser = await launchBrowser();
const server = await new Server().start(folder);
const visitor = await Visitor.arrive(browser);
after(() => Promise.all([browser.close(), server.stop()]));

/** @param {string} rows */
async function run(rows) {
  await visitor.page.getByRole("textbox").fill(rows);
  await visitor.press("Run");
}

/**
 * Checks the numbers in a text, each to within 1 % of the largest.
 * @param {string} text
 * @param {number[]} expected
 */
function expectNumbers(text, expected) {
  const found = (text.match(/-?[\d.]+/g) ?? []).map(Number);
  const tolerance = Math.max(...expected) / 100;
  assert.equal(found.length, expected.length, text);
  assert(
    expected.every((number, at) => Math.abs(number - Number(found[at])) < tolerance),
    text,
  );
}

/** @param {string} selector */
async function shown(selector) {
  await visitor.expect("done");
  return (await visitor.page.locator(selector).allInnerTexts()).join("\n");
}

test("a typed row gives a number", async () => {
  await visitor.open(server.origin);
  assert.equal(await visitor.page.locator("#row-hint").innerText(), "2 numbers: area, <i>age.");
  assert.doesNotMatch(await visitor.page.locator("main").innerText(), /picture|photo/);
  await visitor.expectAccessible();
  await run("150, 20");
  expectNumbers(await shown("#verdict"), [290_000]);
  await visitor.expectAccessible();
});

test("rows pasted from a spreadsheet are matched by name, and their answers saved", async () => {
  await run("street\t<i>age\tarea\nHigh\t20\t150\nLow\t0\t100\n");
  expectNumbers(await shown("#entries dd"), [290_000, 200_000]);
  const saved = await visitor.download(() => visitor.press("Save as CSV"));
  expectNumbers(readFileSync(saved, "utf8"), [290_000, 200_000]);
});

test("an array file is read as the command line reads it", async () => {
  await visitor.choose(scratch("house.npy"));
  expectNumbers(await shown("#verdict"), [180_000]);
});

test("each of several outputs is shown by its name", async () => {
  await visitor.page.selectOption("#model", "survey");
  await visitor.page.getByText("2 outputs", { exact: true }).waitFor();
  assert.equal(await shown("#entries dt"), "doubled\nkind");
  const [doubled = "", kind = ""] = (await shown("#entries dd")).split("\n");
  expectNumbers(doubled, [200, 80]);
  assert.match(kind, /^roomy, 7[5-8]/);
  await visitor.expectAccessible();
});

test("a bad row is explained, and nothing is sent", async () => {
  const jobs = () => visitor.requested.filter((url) => url.endsWith("/jobs")).length;
  const before = jobs();
  await run("150, twenty");
  assert.match(await visitor.failure(), /^Line 1, column 2 holds "twenty"/);
  await run("150000, 20");
  assert.match(await visitor.failure(), /"area": the value 150000 .* far outside/);
  assert.equal(jobs(), before);
});
