// Starts the page, and moves it between its states as a round trip goes on.

import { BlindsightError, Client } from "../client/index.js";
import { showAccounts } from "./accounts.js";
import { clearAnswer, showAnswer, showKnownClasses } from "./answer.js";
import { announce, byId, conclude } from "./dom.js";
import * as format from "./format.js";
import { kindOf, noun, onRow, showInputKind } from "./input-kind.js";
import { KeyPanel } from "./key-panel.js";
import { onDrawing } from "./pad.js";
import { loadSample, onPicture } from "./picture-input.js";
import { clearPictures, showPictures, sweep } from "./pictures.js";
import { pinServer } from "./server.js";
import { showSteps } from "./steps.js";
import { apiToken, askForToken } from "./token.js";

/** @import { Model, Prediction, RunOptions } from "../client/index.js" */

const DEFAULT_MODEL = "resnet20";

const modelChoice = byId("model", HTMLSelectElement);

/** @param {"offline" | "idle" | "working" | "done" | "flagged" | "failed"} state */
function enter(state) {
  document.body.dataset.state = state;
}

class Page {
  #client;
  #model;
  #keyPanel;
  /** @type {File | undefined} */
  #file;
  /** Whether the picture on show got as far as being stored, so that it can be resumed. */
  #encrypted = false;
  #running = new AbortController();

  /**
   * @param {Client} client
   * @param {Model} model
   */
  constructor(client, model) {
    this.#client = client;
    this.#model = model;
    this.#keyPanel = new KeyPanel(
      client,
      () => this.#model,
      () => this.#reset(),
    );
  }

  /** @param {File} sample */
  async start(sample) {
    modelChoice.onchange = () => this.#startOver();
    byId("retry").onclick = async () =>
      (this.#encrypted && (await this.#resume())) || this.#startOver();
    byId("cancel").onclick = () => {
      this.#reset();
      announce("Cancelled.");
      byId("picture").focus();
    };
    await this.#use(this.#model);
    this.#reset();
    this.#resume();
    const classify = (/** @type {File} */ file) => this.#classify(file);
    onPicture(classify, sample);
    onDrawing(classify);
    onRow(classify);
  }

  /** @param {Model} model */
  #use(model) {
    this.#model = model;
    modelChoice.value = model.name;
    showInputKind(model);
    showKnownClasses(model);
    return this.#keyPanel.refresh();
  }

  #reset() {
    this.#running.abort();
    this.#file = undefined;
    clearPictures();
    clearAnswer();
    showSteps();
    enter("idle");
  }

  /** @param {File} file */
  #classify(file) {
    this.#file = file;
    byId("stage").scrollIntoView({ block: "nearest" });
    return this.#startOver();
  }

  /** Fetches the chosen model, which the server may have replaced, and gives it the input if there is one of its kind. */
  #startOver() {
    const file = this.#file;
    this.#encrypted = false;
    clearPictures(file?.name);
    return this.#follow(async (options) => {
      if (file) options.onProgress?.({ stage: "encrypt", fraction: 0 });
      const model = await this.#client.model(modelChoice.value);
      options.signal?.throwIfAborted();
      const suitsFile = kindOf(model) === kindOf(this.#model);
      await this.#use(model);
      if (file && suitsFile) return this.#client.predict(model, file, options);
      this.#reset();
    });
  }

  #resume() {
    return this.#follow((options) => this.#client.resume(options));
  }

  /**
   * Shows a round trip from start to end, in place of any other.
   * @param {(options: RunOptions) => Promise<Prediction | undefined>} roundTrip
   * @returns {Promise<boolean>} False if there turned out to be nothing to do.
   */
  async #follow(roundTrip) {
    this.#running.abort();
    this.#running = new AbortController();
    const { signal } = this.#running;
    clearAnswer();
    try {
      const prediction = await roundTrip({
        signal,
        onEncrypted: (sealed) => {
          if (signal.aborted) return;
          this.#encrypted = true;
          showPictures(sealed, this.#file);
          this.#use(sealed.model);
        },
        onProgress: (progress) => {
          enter("working");
          showSteps(progress);
          if (progress.stage === "evaluate") sweep(progress.fraction);
        },
      });
      if (!prediction) return false;
      if (!signal.aborted) showPrediction(prediction);
    } catch (error) {
      if (!signal.aborted) showFailure(error);
    }
    return true;
  }
}

/** @param {Prediction} prediction */
function showPrediction(prediction) {
  const { outputs } = prediction;
  showAccounts(prediction);
  if (outputs.every(({ flagged }) => flagged))
    conclude(
      "flagged",
      `No reliable answer: this ${noun()} is too unlike those that the model was prepared for.`,
    );
  else conclude("done", showAnswer(outputs));
}

/** @param {unknown} error */
function showFailure(error) {
  const message = format.sentence(error);
  byId("failure").textContent = message;
  byId("retry").hidden = error instanceof BlindsightError && error.kind === "input";
  conclude("failed", message);
}

try {
  clearPictures();
  const server = pinServer();
  const client = await Client.open(server, { apiToken: apiToken(server) });
  const [names, sample] = await Promise.all([client.modelNames(), loadSample()]);
  const first = names.includes(DEFAULT_MODEL) ? DEFAULT_MODEL : names[0];
  if (first === undefined) throw new Error("This server has no models.");
  modelChoice.append(...names.map((name) => new Option(name, name)));
  await new Page(client, await client.model(first)).start(sample);
  modelChoice.disabled = false;
} catch (error) {
  enter("offline");
  byId("offline-reason").textContent = format.sentence(error);
  askForToken(error);
}
