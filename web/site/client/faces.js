// Face verification on top of a client. docs/faces.md is its manual.

import { BlindsightError } from "./error.js";
import { read } from "./files.js";

/** @import { Clear } from "./clear.js" */
/** @import { Client } from "./client.js" */
/** @import { Table } from "./store.js" */
/** @import { Face, Model, Prediction, RunOptions, Verification } from "./types.js" */

/** A browser has one enrolled face, whatever the server: it is a picture, which suits any model. */
const ENROLLED = "enrolled";

/** Finds, enrols and compares faces. It is a client's `faces`. */
export class Faces {
  #client;
  #clear;
  #table;

  /**
   * @param {Client} client
   * @param {Clear} clear
   * @param {Table<Face>} table
   */
  constructor(client, clear, table) {
    this.#client = client;
    this.#clear = clear;
    this.#table = table;
  }

  /**
   * The aligned faces in a photo, from left to right. A photo with none that will do is refused.
   * @param {Model} model
   * @param {Blob} photo
   * @returns {Promise<Face[]>}
   */
  async find(model, photo) {
    return this.#clear.findFaces(model, await read(photo));
  }

  /**
   * Has both faces embedded in one job, and compares the embeddings here.
   * @param {Model} model
   * @param {Face} first
   * @param {Face} second
   * @param {RunOptions} [options]
   * @returns {Promise<Verification>}
   */
  async verify(model, first, second, options) {
    // This also starts the worker that compares, so that nothing is fetched after decryption.
    const values = await this.#clear.preprocess(model, [first, second]);
    return this.#judge(
      await this.#client.predict(model, { values, faces: [first, second] }, options),
    );
  }

  /**
   * Finishes this tab's last `verify`, if a reload or a lost connection interrupted it.
   * @param {RunOptions} [options]
   * @returns {Promise<Verification | undefined>}
   */
  async resume(options) {
    const sealed = await this.#client.unfinished();
    if (!sealed?.faces) return undefined;
    await this.#clear.prepare(sealed.model);
    const prediction = await this.#client.resume(options);
    return prediction && this.#judge(prediction);
  }

  /**
   * @param {Prediction} prediction
   * @returns {Promise<Verification>}
   */
  async #judge(prediction) {
    const [first, second] = prediction.outputs;
    if (!first || !second) {
      throw new BlindsightError("server", "The server did not give one result for each face.");
    }
    if (first.flagged || second.flagged) return prediction;
    const verdict = await this.#clear.compare(prediction.model, first.values, second.values);
    return { ...prediction, verdict };
  }

  /**
   * Keeps a face in this browser, unencrypted, in place of any other. Nothing is sent.
   * @param {Face} face
   */
  async enrol(face) {
    await this.#table.update(ENROLLED, () => face);
  }

  enrolled() {
    return this.#table.get(ENROLLED);
  }

  forget() {
    return this.#table.delete(ENROLLED);
  }
}
