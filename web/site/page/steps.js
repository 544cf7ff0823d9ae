// The list of steps, which explains the round trip beforehand and follows it while it runs.

import { announce, byId, element, fill } from "./dom.js";
import * as format from "./format.js";

/** @import { Progress } from "../client/index.js" */

const steps = [...byId("steps").querySelectorAll("li")].map((item) => {
  const detail = item.lastElementChild ?? item;
  return {
    item,
    detail,
    explanation: detail.textContent,
  };
});

const bar = element("div", { className: "bar", role: "progressbar" });

/** @param {Progress} [progress] Without it, no step has begun. */
export function showSteps(progress) {
  const current = steps.findIndex(({ item }) => item.dataset.stage === progress?.stage);
  steps.forEach(({ item, detail, explanation }, index) => {
    item.classList.toggle("finished", index < current);
    item.ariaCurrent = index === current ? "step" : null;
    detail.textContent = (progress && index === current && describe(progress)) || explanation;
  });

  const step = steps[current];
  if (!progress || !step) return bar.remove();
  if (bar.parentElement !== step.item) step.item.append(bar);
  const title = step.item.firstElementChild?.textContent ?? "";
  bar.ariaLabel = title;
  bar.ariaValueNow = String(Math.round(progress.fraction * 100));
  fill(bar, progress.fraction);
  announce(progress.retrying ? describe(progress) : title);
}

/** @param {Progress} progress */
function describe({ fraction, keyBytes, place, secondsLeft, retrying }) {
  if (retrying === "unreachable") return "The connection was lost. Trying again…";
  if (retrying === "busy") return "The server is busy. Trying again…";
  if (keyBytes)
    return `${format.bytes(Math.round(fraction * keyBytes))} of ${format.bytes(keyBytes)}, on this visit only`;

  const left = secondsLeft ? `, about ${format.roughDuration(secondsLeft)} left` : "";
  if (place) return `Waiting behind ${format.counted(place, "job")}${left}`;
  return fraction > 0 ? `${Math.floor(fraction * 100)}% done${left}` : "";
}
