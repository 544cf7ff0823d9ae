// The third panel: the decrypted answer.

import { byId, element, fill, saveFile } from "./dom.js";
import * as format from "./format.js";

/** @import { Model, Output, Tensor } from "../client/index.js" */

const MOST_VALUES = 16;
const MOST_ROWS = 50;
const MOST_LISTED_LABELS = 12;

/**
 * Shows the results of one input or of several. Those that are flagged are withheld.
 * @param {Output[]} outputs
 * @returns {string} The answer in a sentence.
 */
export function showAnswer(outputs) {
  const [only, ...others] = outputs.flatMap(({ tensors }) => tensors);
  const save = byId("save-values");
  save.hidden = !others.length && Boolean(only?.classes.length || only?.values.length === 1);
  save.onclick = () => {
    const lines = outputs.map(({ flagged, values }) => (flagged ? values.map(() => NaN) : values));
    saveFile(
      new Blob(lines.map((values) => `${values.map(format.number).join()}\n`)),
      "output.csv",
    );
  };
  if (only && !others.length) return showTensor(only);

  const rows =
    outputs.length === 1
      ? (outputs[0]?.tensors ?? []).map((tensor) => entry(tensor.name, summary(tensor)))
      : outputs.map((output, at) => entry(`Row ${at + 1}`, rowSummary(output)));
  const verdict = format.counted(rows.length, outputs.length === 1 ? "output" : "answer");
  byId("verdict").textContent = verdict;
  byId("entries").replaceChildren(...rows.slice(0, MOST_ROWS).flat());
  byId("values").textContent = rows.length > MOST_ROWS ? `and ${rows.length - MOST_ROWS} more` : "";
  return `The answer: ${verdict}.`;
}

/** @param {Tensor} tensor */
function showTensor(tensor) {
  const { classes, values } = tensor;
  const isList = !classes.length && values.length > 1;
  const verdict = isList ? format.counted(values.length, "value") : summary(tensor);
  byId("verdict").textContent = classes[0]?.label ?? verdict;
  byId("values").textContent = isList ? summary(tensor) : "";
  byId("classes").replaceChildren(
    ...classes.map(({ label, probability }) =>
      element(
        "li",
        {},
        element("span", {}, label),
        " ",
        element("span", {}, format.percentage(probability)),
        fill(element("div", { className: "bar" }), probability),
      ),
    ),
  );
  return `The answer: ${verdict}.`;
}

/**
 * The best class, or the first few values.
 * @param {Tensor} tensor
 */
function summary({ classes: [best], values }) {
  if (best) return `${best.label}, ${format.percentage(best.probability)}`;
  const listed = values.slice(0, MOST_VALUES).map(format.number);
  return listed.join(", ") + (values.length > MOST_VALUES ? ", …" : "");
}

/** @param {Output} output */
function rowSummary({ flagged, tensors }) {
  if (flagged) return "No reliable answer";
  return tensors.map((tensor) => (tensor.name && `${tensor.name}: `) + summary(tensor)).join("; ");
}

/**
 * @param {string} term
 * @param {string} description
 */
function entry(term, description) {
  return [element("dt", {}, term), element("dd", {}, description)];
}

export function clearAnswer() {
  for (const id of ["verdict", "classes", "entries", "values"]) byId(id).replaceChildren();
}

/**
 * Says what the model can tell apart, so that a visitor knows what to try.
 * @param {Model} model
 */
export function showKnownClasses({ keyParams }) {
  const { labels } = keyParams.output;
  const known =
    labels.length > MOST_LISTED_LABELS
      ? `${labels.length} classes`
      : new Intl.ListFormat("en").format(labels);
  byId("known-classes").textContent = labels.length ? `This model knows only ${known}.` : "";
}
