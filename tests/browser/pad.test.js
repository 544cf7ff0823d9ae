// Digits drawn with the mouse, for the bundled LeNet-5.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { SAMPLE, Server } from "./support/blindsight.js";
import { launchBrowser, Visitor } from "./support/visitor.js";

const browser = await launchBrowser();
const server = await new Server().start();
const visitor = await Visitor.arrive(browser);
after(() => Promise.all([browser.close(), server.stop()]));

/** @param {string[]} strokes Each a run of `x,y`, in hundredths of the pad's side. */
async function draw(...strokes) {
  const { mouse } = visitor.page;
  const pad = await visitor.page.locator("#pad").boundingBox();
  assert(pad);
  for (const stroke of strokes) {
    for (const [at, point] of stroke.split(" ").entries()) {
      const [x = 0, y = 0] = point.split(",").map((hundredths) => Number(hundredths) / 100);
      await mouse.move(pad.x + x * pad.width, pad.y + y * pad.height, { steps: 3 });
      if (at === 0) await mouse.down();
    }
    await mouse.up();
  }
}

test("a photo is not carried over to a model of drawings", async () => {
  await visitor.context.route("**/v2/keys", () => {}, { times: 1 });
  await visitor.open(server.origin);
  await visitor.choose(SAMPLE);
  await visitor.crop();
  await visitor.page.selectOption("#model", "lenet5");
  await visitor.page.locator("#invitation").waitFor();
  await visitor.expect("idle");
});

test("a drawn digit is recognised", async () => {
  await visitor.press("Draw a digit");
  assert(await visitor.page.getByRole("button", { name: "Classify" }).isDisabled());
  await draw("10,90 90,10");
  await visitor.expectAccessible();
  await visitor.press("Clear");
  await draw("35,15 22,58 78,58", "62,20 60,88");
  await visitor.press("Classify");
  await visitor.page.getByText("drawing.png").waitFor();
  assert.equal((await visitor.answer())[0]?.label, "4");
});

test("so is a small one in a corner", async () => {
  await visitor.press("Draw a digit");
  await draw("5,6 24,5 12,32");
  await visitor.press("Classify");
  await visitor.page.locator("#verdict", { hasText: "7" }).waitFor();
});
