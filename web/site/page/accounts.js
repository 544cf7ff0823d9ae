// Where the time went, and what crossed the wire.

import { byId, element, fill, saveFile } from "./dom.js";
import * as format from "./format.js";
import { noun } from "./input-kind.js";

/** @import { Prediction } from "../client/index.js" */

/** @param {Prediction} prediction */
export function showAccounts(prediction) {
  showTimes(prediction);
  showTraffic(prediction);
}

/** @param {Prediction} prediction */
function showTimes({ seconds, traffic }) {
  /** @type {[keyof typeof seconds, string][]} */
  const names = [
    ["prepare", `Reading the ${noun()}`],
    ["encrypt", "Encrypting"],
    ["keys", traffic.keys ? "Making and sending keys, once" : "Checking the keys"],
    ["network", "Network and waiting"],
    ["evaluate", "Computing on the server"],
    ["decrypt", "Decrypting"],
  ];
  const spent = names.filter(([account]) => seconds[account] > 0);
  const total = Object.values(seconds).reduce((sum, part) => sum + part);
  byId("time-total").textContent = format.duration(total);
  byId("timeline").replaceChildren(
    ...spent.map(([className]) => fill(element("div", { className }), seconds[className] / total)),
  );
  byId("times").replaceChildren(
    ...spent.map(([account, name]) => row(account, format.duration(seconds[account]), name)),
  );
}

/** @param {Prediction} prediction */
function showTraffic({ traffic, encryptedInput, encryptedResult }) {
  const { keys, input, result, other, requests } = traffic;
  const once = (/** @type {number} */ count) => (count ? format.bytes(count) : "sent earlier");
  byId("wire-total").textContent = format.bytes(keys + input + result + other);
  byId("wire").replaceChildren(
    row("sent", once(keys), "Evaluation key"),
    row("sent", once(input), `Encrypted ${noun()} `, saveButton(encryptedInput, "input.enc")),
    row(
      "received",
      format.bytes(result),
      "Encrypted answer ",
      saveButton(encryptedResult, "output.enc"),
    ),
    row("both", format.bytes(other), `Status messages (${requests} requests in all)`),
    row("kept", "never sent", "Your secret key"),
    row("kept", "never sent", `Your ${noun()} and the answer, readable`),
  );
}

/**
 * @param {string} className
 * @param {string} figure
 * @param {(Node | string)[]} name
 */
function row(className, figure, ...name) {
  return element(
    "tr",
    { className },
    element("th", { scope: "row" }, ...name),
    element("td", {}, figure),
  );
}

/**
 * @param {Uint8Array<ArrayBuffer>} bytes
 * @param {string} name
 */
function saveButton(bytes, name) {
  const onclick = () => saveFile(new Blob([bytes]), name);
  return element("button", { type: "button", ariaLabel: `Save ${name}`, onclick }, "Save");
}
