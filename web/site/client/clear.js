// What a model publishes for the data owner to run in the clear. Its module and its files are
// fetched when a model first needs them, and its workers never see a key.

import { BlindsightError } from "./error.js";
import { once } from "./once.js";

/** @import { Engines } from "./engines.js" */
/** @import { Rest } from "./rest.js" */
/** @import { Bytes, Face, Model, PublicFile } from "./types.js" */

export class Clear {
  #rest;
  #engines;
  /** @type {Map<string, Promise<Bytes>>} */
  #files = new Map();

  /**
   * @param {Rest} rest
   * @param {Engines} engines
   */
  constructor(rest, engines) {
    this.#rest = rest;
    this.#engines = engines;
  }

  /** @param {Model} model */
  async prepare(model) {
    const { front, faces } = model.keyParams.published ?? {};
    await Promise.all([
      front && this.#front(model).then(([engine, ...part]) => engine.call("prepareFront", ...part)),
      faces &&
        this.#detector(model).then(([engine, ...part]) => engine.call("prepareFinder", ...part)),
    ]);
  }

  /**
   * What gets encrypted of a split model's inputs.
   * @param {Model} model
   * @param {Float32Array} values
   * @param {boolean} fromPicture
   */
  async runFront(model, values, fromPicture) {
    const [engine, ...part] = await this.#front(model);
    return engine.call("runFront", ...part, values, fromPicture);
  }

  /**
   * @param {Model} model
   * @param {Bytes} photo
   */
  async findFaces(model, photo) {
    const [engine, ...part] = await this.#detector(model);
    return engine.call("findFaces", ...part, photo);
  }

  /**
   * @param {Model} model
   * @param {Face[]} faces
   */
  async preprocess({ keyParams }, faces) {
    return (await this.#engines.clear("detector")).call("preprocess", keyParams, faces);
  }

  /**
   * @param {Model} model
   * @param {number[]} first
   * @param {number[]} second
   */
  async compare({ keyParams }, first, second) {
    return (await this.#engines.clear("detector")).call("compare", keyParams, first, second);
  }

  /** @param {Model} model */
  #front(model) {
    return this.#part(model, "front", model.keyParams.published?.front?.file);
  }

  /** @param {Model} model */
  #detector(model) {
    return this.#part(model, "detector", model.keyParams.published?.faces?.detector);
  }

  /**
   * @param {Model} model
   * @param {"front" | "detector"} role
   * @param {PublicFile | undefined} file
   */
  async #part({ name, keyParams }, role, file) {
    if (!file) throw new BlindsightError("input", `The model ${name} has no ${role}.`);
    const download = () => this.#rest.publishedFile(name, file);
    return Promise.all([
      this.#engines.clear(role),
      keyParams,
      once(this.#files, file.blake3, download),
    ]);
  }
}

/**
 * What the data owner brings: the input of the front if there is one, or else the model's.
 * @param {import("./types.js").KeyParams} keyParams
 */
export function givenInput({ published, input }) {
  return published?.front?.input ?? input;
}
