// A model that takes no time, for the tests that are about something else than the answer.

import { mkdirSync } from "node:fs";
import { join } from "node:path";

import sharp from "sharp";

import { blindsight, python, scratch } from "./blindsight.js";
import { upload } from "./pictures.js";

/** Both must reach the page as text, and the name must survive a URL. */
export const NAME = "<b>colours #1 & 100%";
export const LABELS = /** @type {const} */ (["<img src=x>red", "green", "blue"]);

/** Calibrates the model, and returns the files of a model owner. */
export async function calibrateColours() {
  const [source, data, folder] = [scratch("colours.onnx"), scratch("data.npy"), scratch("models")];
  const [model, keyParams] = [join(folder, `${NAME}.onnx`), scratch("keyparams.json")];
  mkdirSync(folder);
  python("colours.py", source, data);
  await blindsight(
    ...["keyparams", "-m", source, "-c", data, "-o", keyParams],
    ...["--calibrated-model-path", model, "--scale", "1/255", "--labels", LABELS.join()],
  );
  return { folder, model, keyParams };
}

/**
 * A picture of one colour.
 * @param {string} background
 */
export function swatch(background) {
  const picture = sharp({ create: { width: 40, height: 30, channels: 3, background } });
  return upload(`${background}.png`, picture.png());
}
