// Fits the page's words and controls to what the model takes, and reads a typed row of numbers.

import { givenInput } from "../client/index.js";
import { byId } from "./dom.js";
import * as format from "./format.js";

/** @import { Model } from "../client/index.js" */

/** The most values of an input that anyone would type, or want listed. */
const MOST_TYPED = 64;

/** @type {"picture" | "input"} */
let currentNoun = "picture";

/** What the page calls the visitor's data. */
export function noun() {
  return currentNoun;
}

/**
 * @param {Model} model
 * @returns {"photo" | "drawing" | "numbers"}
 */
export function kindOf({ keyParams }) {
  const input = givenInput(keyParams);
  if (!input.picture) return "numbers";
  return input.shape.at(-3) === 1 || input.shape.at(-1) === 1 ? "drawing" : "photo";
}

/** @param {Model} model */
export function showInputKind(model) {
  const kind = kindOf(model);
  const [input, { output }] = [givenInput(model.keyParams), model.keyParams];
  currentNoun = kind === "numbers" ? "input" : "picture";
  document.body.dataset.kind = kind;
  for (const word of document.querySelectorAll(".noun")) word.textContent = currentNoun;
  byId("picture", HTMLInputElement).accept = kind === "numbers" ? "" : "image/*";
  byId("draw").textContent = output.shape.at(-1) === 10 ? "Draw a digit" : "Draw";
  byId("row-hint").textContent = describe(input);
  byId("row", HTMLTextAreaElement).placeholder = example(input);
}

/** @param {(file: File) => void} use Given what was typed, as a CSV file. */
export function onRow(use) {
  const form = byId("row-form", HTMLFormElement);
  const row = byId("row", HTMLTextAreaElement);
  form.onsubmit = (event) => {
    event.preventDefault();
    use(new File([row.value], ""));
  };
}

/** @param {Model["keyParams"]["input"]} input */
function describe({ shape, columns = [], parts = [] }) {
  const count = format.counted(valueCount(shape), "number");
  if (columns.length && columns.length <= MOST_TYPED) return `${count}: ${columns.join(", ")}.`;
  if (!parts.length) return `${count}, or an array of shape ${shape.join(" × ")}.`;
  const arrays = parts.map((part) => `${part.name} (${part.shape.join(" × ")})`);
  return `${count}, or an npz file with ${new Intl.ListFormat("en").format(arrays)}.`;
}

/**
 * A row with the middle of each calibrated range.
 * @param {Model["keyParams"]["input"]} input
 */
function example({ shape, channel_axis, ranges }) {
  const run = valueCount(shape.slice(channel_axis + 1));
  const middles = Array.from({ length: Math.min(valueCount(shape), MOST_TYPED) }, (_, at) => {
    const [lower, upper] = ranges[Math.floor(at / run) % ranges.length] ?? [0, 0];
    return Number(((lower + upper) / 2).toPrecision(2));
  });
  return middles.join(", ") + (valueCount(shape) > MOST_TYPED ? ", …" : "");
}

/** @param {number[]} shape */
function valueCount(shape) {
  return shape.reduce((product, length) => product * length, 1);
}
