// The page of faces, on generated networks and drawn faces. The tests run in order.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { blindsight, ROOT, scratch, Server } from "./support/blindsight.js";
import { compare, showPhoto, verdict } from "./support/faces.js";
import { launchBrowser, Visitor } from "./support/visitor.js";

const SHARED = join(ROOT, "../shared");

const drawn = (/** @type {string} */ name) => scratch(join("faces", name));
execFileSync(process.env.BLINDSIGHT_PYTHON ?? "", ["-m", "tests.faces", drawn("")], { cwd: ROOT });
await blindsight("models", "add", "face", "--from", drawn("source"), "--to", drawn("models"));
/** onnxruntime's similarity of `first.png` and `other.png`. */
const OTHER = JSON.parse(readFileSync(drawn("expected.json"), "utf8")).other;

const browser = await launchBrowser();
const server = await new Server().start(drawn("models"));
const visitor = await Visitor.arrive(browser);
after(() => Promise.all([browser.close(), server.stop()]));

const requested = (/** @type {RegExp} */ pattern) =>
  visitor.requested.some((url) => pattern.test(url));

/**
 * @param {{ headline?: string, similarity: number }} shown
 * @param {string} headline
 * @param {number} similarity
 */
function assertVerdict(shown, headline, similarity) {
  assert.equal(shown.headline, headline);
  assert(Math.abs(shown.similarity - similarity) < 0.05, `${shown.similarity}, not ${similarity}`);
}

test("the first page loads the clear module only to run a split model's front", async () => {
  await visitor.open(server.origin);
  await visitor.page.selectOption("#model", "face");
  assert(!requested(/clear_bg|published/));
  await visitor.choose(drawn("crop.png"));
  await visitor.page.waitForSelector("body[data-state=done], body[data-state=failed]");
  await visitor.expect("done");
  assert(requested(/clear_bg/));
});

test("a bad photo gets its cause, and nothing is sent", async () => {
  await visitor.page.getByRole("link", { name: "Compare faces" }).click();
  await visitor.page.waitForURL("**/faces.html");
  await visitor.expect("idle");
  visitor.requested.length = 0;
  assert.match(`${await showPhoto(visitor, "first", drawn("nobody.png"))}`, /^No face was found/);
  assert.match(`${await showPhoto(visitor, "first", drawn("small.png"))}`, /too small/);
  assert.match(`${await showPhoto(visitor, "second", drawn("two.png"))}`, /2 faces. Pick one/);
  assert(await visitor.page.isDisabled("#compare"));
  assert(!requested(/jobs|v2\/keys/));
  await visitor.expectAccessible();
});

test("the face that is picked matches or not, against a rotated phone photo", async () => {
  await showPhoto(visitor, "first", drawn("phone.jpg"));
  await visitor.press("Face 1 from the left");
  assertVerdict(await compare(visitor), "No match", OTHER);
  await visitor.press("Face 2 from the left");
  assertVerdict(await compare(visitor), "Same person", 1);
  // The deletion of the job is the last request: no verdict causes any.
  assert.match(`${visitor.requested.at(-1)}`, /v2\/jobs\/[^/?]+$/);
  await visitor.expectAccessible();
});

test("an enrolled face outlives the tab until it is forgotten", async () => {
  await visitor.press("Enrol this face");
  await visitor.page.getByText("Enrolled in this browser").waitFor();
  await visitor.open(`${server.origin}/faces.html`);
  await showPhoto(visitor, "second", drawn("same.png"));
  assertVerdict(await compare(visitor), "Same person", 1);

  await visitor.press("Forget enrolled face");
  await visitor.page.locator("#first canvas").waitFor({ state: "detached" });
  await visitor.open(`${server.origin}/faces.html`);
  assert.equal(await visitor.page.locator("canvas").count(), 0);
});

test("the whole model gives the same verdict, across a reload", async () => {
  await visitor.page.getByRole("radio", { name: /^Whole/ }).check();
  await showPhoto(visitor, "first", drawn("first.png"));
  await showPhoto(visitor, "second", drawn("other.png"));
  const submitted = visitor.page.waitForResponse(/face-whole\/jobs$/);
  await visitor.press("Compare");
  await submitted;
  await visitor.page.reload();
  await visitor.page.getByText("From before the reload").first().waitFor();
  assertVerdict(await verdict(visitor), "No match", OTHER);
});

test("without the models, the page says how to add them", async (t) => {
  const bare = await new Server().start(join(ROOT, "models"));
  t.after(() => bare.stop());
  await visitor.open(`${bare.origin}/faces.html`, "offline");
  assert.match(await visitor.page.innerText("main"), /blindsight models add face --from/);
  await visitor.expectAccessible();
});

const skip = !existsSync(join(SHARED, "models/face")) && `${SHARED} is absent`;

test(
  "MobileFaceNet and YuNet tell real people apart as on the command line",
  { skip },
  async (t) => {
    const models = scratch("real");
    await blindsight(
      "models",
      "add",
      "face",
      "--from",
      join(SHARED, "models/face"),
      "--to",
      models,
    );
    const real = await new Server().start(models);
    t.after(() => real.stop());
    const photo = (/** @type {string} */ name) => join(SHARED, `data/lfw/unaligned/${name}.jpg`);
    await visitor.open(`${real.origin}/faces.html`);
    await showPhoto(visitor, "first", photo("Colin_Powell_0001"));
    for (const [other, headline] of Object.entries({
      Colin_Powell_0002: "Same person",
      Hugo_Chavez_0001: "No match",
    })) {
      await showPhoto(visitor, "second", photo(other));
      const native = await blindsight(
        "verify",
        photo("Colin_Powell_0001"),
        photo(other),
        "--models",
        models,
      );
      assertVerdict(await compare(visitor), headline, native.similarity);
    }
  },
);
