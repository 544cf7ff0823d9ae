// Starts the page of faces, and moves it between its states as a comparison goes on.

import { Client } from "../client/index.js";
import { showAccounts } from "../page/accounts.js";
import { announce, byId, conclude, fill } from "../page/dom.js";
import * as format from "../page/format.js";
import { pinServer } from "../page/server.js";
import { showSteps } from "../page/steps.js";
import { apiToken, askForToken } from "../page/token.js";
import { Portrait } from "./portrait.js";

/** @import { Model, RunOptions, Verdict, Verification } from "../client/index.js" */

/** One for each way to compare. Its value is the name of its model. */
const modes = [...byId("modes").querySelectorAll("input")];
const compareButton = byId("compare", HTMLButtonElement);

class Page {
  #client;
  #first;
  #second;
  /** @type {import("../client/index.js").Face | undefined} */
  #enrolled;
  #running = new AbortController();

  /** @param {Client} client */
  constructor(client) {
    this.#client = client;
    const find = async (/** @type {File} */ photo) => client.faces.find(await this.#model(), photo);
    this.#first = new Portrait("first", find, () => this.#reset());
    this.#second = new Portrait("second", find, () => this.#reset());
  }

  async start() {
    const { faces } = this.#client;
    byId("modes").onchange = () => {
      this.#reset();
      this.#prepare();
    };
    compareButton.onclick = () => this.#compare();
    byId("cancel").onclick = () => {
      this.#reset();
      announce("Cancelled.");
      compareButton.focus();
    };
    byId("enrol").onclick = () =>
      this.#changeEnrolment(async () => this.#first.face && faces.enrol(this.#first.face));
    byId("forget-enrolled").onclick = () => this.#changeEnrolment(() => faces.forget());
    byId("use-enrolled").onclick = () => this.#showEnrolled();

    await this.#changeEnrolment(async () => {});
    this.#prepare();
    const interrupted = await this.#client.unfinished();
    if (!interrupted?.faces) return;
    modes.forEach((mode) => (mode.checked = mode.value === interrupted.model.name));
    this.#first.show(interrupted.faces[0], "From before the reload");
    this.#second.show(interrupted.faces[1], "From before the reload");
    this.#follow((options) => faces.resume(options));
  }

  /**
   * The chosen model, which the server may have replaced.
   * @returns {Promise<Model>}
   */
  #model() {
    return this.#client.model(modes.find((mode) => mode.checked)?.value ?? "");
  }

  /** Gets the networks ready while the visitor looks for photos. Their first use repeats a failure. */
  #prepare() {
    this.#model()
      .then((model) => this.#client.prepare(model))
      .catch(() => {});
  }

  /** @param {() => Promise<unknown>} change */
  async #changeEnrolment(change) {
    try {
      await change();
      const wasShown = this.#first.face === this.#enrolled;
      this.#enrolled = await this.#client.faces.enrolled();
      if (this.#enrolled || wasShown) this.#showEnrolled();
      else this.#showButtons();
    } catch (error) {
      showFailure(error);
    }
  }

  #showEnrolled() {
    this.#first.show(this.#enrolled, this.#enrolled ? "Enrolled in this browser" : "");
  }

  #reset() {
    this.#running.abort();
    showSteps();
    document.body.dataset.state = "idle";
    this.#showButtons();
  }

  #showButtons() {
    const isShown = this.#first.face === this.#enrolled;
    byId("enrol").hidden = !this.#first.face || isShown;
    byId("use-enrolled").hidden = !this.#enrolled || isShown;
    byId("forget-enrolled").hidden = !this.#enrolled;
    compareButton.disabled = !this.#first.face || !this.#second.face;
  }

  #compare() {
    const [first, second] = [this.#first.face, this.#second.face];
    if (!first || !second) return;
    this.#follow(async (options) =>
      this.#client.faces.verify(await this.#model(), first, second, options),
    );
  }

  /**
   * Shows a comparison from start to end, in place of any other.
   * @param {(options: RunOptions) => Promise<Verification | undefined>} comparison
   */
  async #follow(comparison) {
    this.#running.abort();
    this.#running = new AbortController();
    const { signal } = this.#running;
    document.body.dataset.state = "working";
    showSteps({ stage: "encrypt", fraction: 0 });
    try {
      const outcome = await comparison({ signal, onProgress: showSteps });
      if (signal.aborted) return;
      if (!outcome) return this.#reset();
      showAccounts(outcome);
      if (outcome.verdict) conclude("done", showVerdict(outcome.verdict));
      else conclude("flagged", "No reliable verdict: a face is too unusual for the model.");
    } catch (error) {
      if (!signal.aborted) showFailure(error);
    }
  }
}

/**
 * @param {Verdict} verdict
 * @returns {string} A summary.
 */
function showVerdict({ match, similarity, threshold }) {
  const headline = match ? "Same person" : "No match";
  // Rounded down, so that a near miss is never shown as reaching the threshold.
  const shown = (Math.floor(similarity * 100) / 100).toFixed(2);
  const detail = `The similarity is ${shown}, and a match takes ${threshold.toFixed(2)} or more.`;
  byId("verdict").textContent = headline;
  byId("similarity").textContent = detail;
  byId("gauge").classList.toggle("match", match);
  fill(byId("similarity-bar"), Math.max(similarity, 0));
  fill(byId("threshold-mark"), threshold);
  return `${headline}. ${detail}`;
}

/** @param {unknown} error */
function showFailure(error) {
  byId("failure").textContent = format.sentence(error);
  conclude("failed", format.sentence(error));
}

/** @param {string[]} served The names of the server's models. */
function offerModes(served) {
  for (const mode of modes) {
    mode.disabled = !served.includes(mode.value);
    const time = mode.parentElement?.querySelector(".time");
    if (mode.disabled && time) time.textContent = "not on this server";
  }
  const first = modes.find((mode) => !mode.disabled);
  byId("missing-models").hidden = first !== undefined;
  if (!first) throw new Error("This server has no face models.");
  first.checked = true;
  byId("modes", HTMLFieldSetElement).disabled = false;
}

// A photo that is dropped beside a panel must not replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());

try {
  const server = pinServer();
  const client = await Client.open(server, { apiToken: apiToken(server) });
  offerModes(await client.modelNames());
  await new Page(client).start();
} catch (error) {
  document.body.dataset.state = "offline";
  byId("offline-reason").textContent = format.sentence(error);
  askForToken(error);
}
