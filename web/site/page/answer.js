// The third panel: the decrypted answer.

import { byId, element, fill } from "./dom.js";
import * as format from "./format.js";

/** @import { Model, Output } from "../client/index.js" */

const MOST_VALUES = 16;
const MOST_LISTED_LABELS = 12;

/**
 * @param {Output} output
 * @returns {string} The answer in a sentence.
 */
export function showAnswer({ classes, values }) {
  const [best] = classes;
  const verdict = best?.label ?? (values.length === 1 ? "1 value" : `${values.length} values`);
  byId("verdict").textContent = verdict;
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
  const listed = values.slice(0, MOST_VALUES).map((value) => Number(value.toPrecision(5)));
  byId("values").textContent = best
    ? ""
    : listed.join(", ") + (values.length > MOST_VALUES ? ", …" : "");
  return `The answer: ${verdict}${best ? `, ${format.percentage(best.probability)}` : ""}.`;
}

export function clearAnswer() {
  for (const id of ["verdict", "classes", "values"]) byId(id).replaceChildren();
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
  const scope = labels.length ? `This model knows only ${known}.` : "";
  byId("known-classes").textContent = keyParams.input.picture
    ? scope
    : "This model takes numbers, not pictures. Use it from the command line.";
}
