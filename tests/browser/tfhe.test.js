// A model with exact steps, which goes to TFHE by itself, served beside one under CKKS.

import assert from "node:assert/strict";

import { join } from "node:path";
import { after, test } from "node:test";

import { blindsight, python, scratch, Server } from "./support/blindsight.js";
import { calibrateColours, swatch } from "./support/colours.js";
import { launchBrowser, Visitor } from "./support/visitor.js";

const DIGIT = "7";
const picture = scratch("digit.png");
const { folder } = await calibrateColours();
const [source, data] = [scratch("digits.onnx"), scratch("digits.npy")];
python("digits.py", source, data, DIGIT, picture);
const plan = await blindsight(
  ...["keyparams", "-m", source, "-c", data, "-o", scratch("digits.json"), "--scale", "1/255"],
  ...["--calibrated-model-path", join(folder, "digits.onnx"), "--labels", "0,1,2,3,4,5,6,7,8,9"],
);

const browser = await launchBrowser();
const server = await new Server().start(folder);
const visitor = await Visitor.arrive(browser);
after(() => Promise.all([browser.close(), server.stop()]));

const hasLoadedTfhe = () => visitor.requested.some((url) => url.endsWith("/tfhe_bg.wasm"));

test("a model under CKKS does not load the TFHE module", async () => {
  await visitor.open(server.origin);
  await visitor.choose(await swatch("#00ff00"));
  assert.equal((await visitor.answer())[0]?.label, "green");
  assert(!hasLoadedTfhe());
});

test("a digit is classified under TFHE, with a key that the command line reads", async () => {
  assert.match(plan.profile, /^tfhe-/);
  await visitor.page.selectOption("#model", "digits");
  await visitor.expect("idle");
  await visitor.choose(picture);
  const [best] = await visitor.answer();
  assert.equal(best?.label, DIGIT);
  assert(Number(best?.probability) > 0.9);
  assert(hasLoadedTfhe());

  const key = await visitor.download(() => visitor.press("Export"));
  const result = await visitor.download(() => visitor.press("Save output.enc"));
  const files = ["-k", key, "-i", result, "-o", scratch("digit.npy")];
  assert.equal((await blindsight("decrypt", ...files)).results[0].top[0].label, DIGIT);
});
