import { Clear, givenInput } from "./clear.js";
import { Engines } from "./engines.js";
import { BlindsightError, hasStatus } from "./error.js";
import { Faces } from "./faces.js";
import { read } from "./files.js";
import { Keyring } from "./keyring.js";
import { Rest } from "./rest.js";
import { Run } from "./run.js";
import { openDatabase, Table } from "./store.js";
import { Tasks } from "./tasks.js";

/** @import { Key } from "./keyring.js" */
/** @import { Task } from "./tasks.js" */
/** @import { Bytes, Face, Input, KeyInfo, KeyParams, Model, Output, Prediction, Preview, RunOptions, Sealed } from "./types.js" */

/** More than any secret key file, and enough of any other file to tell what it is instead. */
const KEY_PREFIX_BYTES = 20_000_000;
/** How often a round trip starts over because the server has lost its key set or its job. */
const MOST_RESTARTS = 2;

/** The data owner's side of encrypted inference, against one server. */
export class Client {
  #rest;
  #engines;
  #keyring;
  #tasks;
  #clear;

  /**
   * Loads the WebAssembly and opens the key store. The server is not contacted yet.
   * @param {string | URL} server Its address, such as `https://inference.example.org`.
   * @param {{ apiToken?: string }} [options] The token is for a server that asks for one.
   */
  static async open(server, { apiToken } = {}) {
    const base = new URL(server, location.href);
    if (!["http:", "https:"].includes(base.protocol)) {
      throw new BlindsightError("input", "A server's address starts with https:// or http://.");
    }
    const engines = new Engines();
    const [database] = await Promise.all([openDatabase(), engines.first()]);
    const address = new URL(base.pathname.replace(/\/*$/, "/"), base.origin);
    const client = new Client(address, new Rest(address, apiToken), engines, database);
    await client.#tasks.dropAbandoned();
    return client;
  }

  /**
   * @private
   * @param {URL} server
   * @param {Rest} rest
   * @param {Engines} engines
   * @param {IDBDatabase} database
   */
  constructor(server, rest, engines, database) {
    this.#rest = rest;
    this.#engines = engines;
    this.#keyring = new Keyring({ database, server, rest, engines });
    this.#tasks = new Tasks(database, server);
    this.#clear = new Clear(rest, engines);
    /** @readonly */
    this.faces = new Faces(this, this.#clear, new Table(database, "faces"));
  }

  /** The names of the server's models. */
  modelNames() {
    return this.#rest.modelNames();
  }

  /**
   * @param {string} name
   * @returns {Promise<Model>}
   */
  async model(name) {
    return { name, keyParams: await this.#rest.keyParams(name) };
  }

  /**
   * Loads a model's front and detector, if it has any, ahead of their first use.
   * @param {Model} model
   */
  prepare(model) {
    return this.#clear.prepare(model);
  }

  /**
   * The whole round trip, with a key that is made and uploaded if need be.
   * @param {Model} model
   * @param {Input} input
   * @param {RunOptions} [options]
   * @returns {Promise<Prediction>}
   */
  async predict(model, input, options = {}) {
    const run = new Run(options);
    const { sealed, key } = await this.#seal(model, input, run);
    return this.#finish(await this.#tasks.begin(sealed, key.info.fingerprint), run, options);
  }

  /**
   * Finishes this tab's last `predict`, if a reload or a lost connection interrupted it.
   * @param {RunOptions} [options]
   * @returns {Promise<Prediction | undefined>}
   */
  async resume(options = {}) {
    const task = await this.#tasks.unfinished();
    return task && this.#finish(task, new Run(options), options);
  }

  /** What `resume` would finish, if anything. */
  async unfinished() {
    return (await this.#tasks.unfinished())?.sealed;
  }

  /**
   * Encrypts an input without sending it.
   * @param {Model} model
   * @param {Input} input
   * @returns {Promise<Sealed>}
   */
  async encrypt(model, input) {
    return (await this.#seal(model, input, new Run())).sealed;
  }

  /**
   * @param {Model} model
   * @param {Blob} encryptedResult An `output.enc` file.
   * @returns {Promise<Output[]>}
   */
  async decrypt({ keyParams }, encryptedResult) {
    const { secret } = await this.#keyring.require(keyParams.profile);
    const engine = await this.#engines.of(keyParams.profile);
    return engine.call("decrypt", secret, keyParams, await read(encryptedResult));
  }

  /**
   * @param {Model} model
   * @returns {Promise<KeyInfo | undefined>} Nothing if this browser has no key for the model's profile.
   */
  async keyInfo(model) {
    return (await this.#keyring.find(model.keyParams.profile))?.info;
  }

  /**
   * The secret key, as the command line's `KEY` file.
   * @param {Model} model
   */
  async exportKey(model) {
    return new Blob([(await this.#keyring.require(model.keyParams.profile)).secret]);
  }

  /**
   * The evaluation key, as the command line's `KEY.pub` file.
   * @param {Model} model
   */
  async exportEvaluationKey(model) {
    const key = await this.#keyring.require(model.keyParams.profile);
    /** @type {Blob[]} */
    const parts = [];
    await this.#keyring.makeParts(key, [...key.info.partBytes.keys()], (part, bytes) => {
      parts[part] = new Blob([bytes]);
    });
    const engine = await this.#engines.of(key.info.profile);
    return new Blob([...parts, await engine.call("keyAppendix", key.secret)]);
  }

  /**
   * Adopts a `KEY` file. It is refused while its profile has another key.
   * @param {Blob} file
   * @returns {Promise<KeyInfo>}
   */
  async importKey(file) {
    return this.#keyring.import(await read(file.slice(0, KEY_PREFIX_BYTES)));
  }

  /**
   * Erases the secret key here and the evaluation key on the server.
   * @param {Model} model
   * @returns {Promise<boolean>} False if the server could not be told; its copy then expires by itself.
   */
  async forgetKey(model) {
    const task = await this.#tasks.unfinished();
    if (task?.sealed.model.keyParams.profile === model.keyParams.profile)
      await this.#tasks.end(task);
    return this.#keyring.forget(model.keyParams.profile);
  }

  /**
   * @param {Model} model
   * @param {Input} input
   * @param {Run} run
   */
  async #seal(model, input, run) {
    const { keyParams } = model;
    run.report({ stage: "encrypt", fraction: 0 });
    /** @type {{ values: Float32Array, preview?: Preview, faces?: Face[] }} */
    const {
      values: given,
      preview,
      faces,
    } = input instanceof Blob
      ? await run.timed("prepare", () => this.#readFile(keyParams, input))
      : input instanceof Float32Array
        ? { values: input }
        : input;
    const fromPicture = Boolean(preview ?? faces);
    const isSplit = Boolean(keyParams.published?.front);
    const values = isSplit
      ? await run.timed("prepare", () => this.#clear.runFront(model, given, fromPicture))
      : given;
    const key = await run.timed("keys", () => this.#keyring.findOrGenerate(keyParams));
    const engine = await this.#engines.of(keyParams.profile);
    const encryptedInput = await run.timed("encrypt", () =>
      engine.call("encrypt", key.secret, keyParams, values, fromPicture || isSplit),
    );
    run.signal.throwIfAborted();
    return { sealed: { model, encryptedInput, preview, faces }, key };
  }

  /**
   * Decodes in a worker of its own: a module's memory never shrinks, and a photo needs much.
   * @param {KeyParams} keyParams
   * @param {Blob} file
   */
  async #readFile(keyParams, file) {
    const bytes = await read(file);
    const engine = await this.#engines.spare();
    try {
      if (givenInput(keyParams).picture) return await engine.call("readPicture", keyParams, bytes);
      return { values: await engine.call("readNumbers", keyParams, bytes), preview: undefined };
    } finally {
      engine.stop();
    }
  }

  /**
   * @param {Task} task
   * @param {Run} run
   * @param {RunOptions} options
   * @returns {Promise<Prediction>}
   */
  async #finish(task, run, { onEncrypted }) {
    const { sealed } = task;
    onEncrypted?.(sealed);
    const encryptedResult = await this.#exchange(task, run);

    // All traffic has ended: nothing that the server sees can depend on a decrypted value.
    run.report({ stage: "decrypt", fraction: 0 });
    const { secret, info } = await this.#keyOf(task);
    const engine = await this.#engines.of(info.profile);
    const outputs = await run.timed("decrypt", () =>
      engine.call("decrypt", secret, sealed.model.keyParams, encryptedResult),
    );
    const { seconds, traffic } = run;
    seconds.network = Math.max(0, seconds.network - seconds.evaluate);
    return { ...sealed, outputs, encryptedResult, seconds, traffic };
  }

  /**
   * All the traffic of a task. The task and its job are gone afterwards, unless the connection was lost.
   * @param {Task} task
   * @param {Run} run
   */
  async #exchange(task, run) {
    let resumable = false;
    try {
      for (let restarts = 0; ; restarts++) {
        try {
          return await this.#evaluate(task, run);
        } catch (error) {
          if (!hasStatus(error, 401, 404) || restarts === MOST_RESTARTS) throw error;
          task.job = undefined;
        }
      }
    } catch (error) {
      run.stop();
      resumable = error instanceof BlindsightError && error.kind === "network";
      throw error;
    } finally {
      if (!resumable) await this.#discard(task, run);
    }
  }

  /**
   * @param {Task} task
   * @param {Run} run
   * @returns {Promise<Bytes>} The encrypted result.
   */
  async #evaluate(task, run) {
    run.report({ stage: task.job ? "evaluate" : "keys", fraction: 0 });
    const { token, id } = task.job ?? (await this.#submit(task, run));
    return run.timed("network", async () => {
      for (;;) {
        const job = await this.#rest.job(token, id, run);
        if (job.state === "failed")
          throw new BlindsightError("server", job.error ?? "The job failed.");
        if (job.state === "succeeded") {
          const result = await this.#rest.result(token, id, run);
          run.seconds.evaluate = job.evaluate_seconds ?? 0;
          return result;
        }
        const [place, secondsLeft] = [job.place ?? undefined, job.estimate_seconds ?? undefined];
        run.report({ stage: "evaluate", fraction: job.progress, place, secondsLeft });
      }
    });
  }

  /**
   * @param {Task} task
   * @param {Run} run
   */
  async #submit(task, run) {
    const { model, encryptedInput } = task.sealed;
    const token = await run.timed("keys", async () =>
      this.#keyring.upload(await this.#keyOf(task), run),
    );
    run.report({ stage: "evaluate", fraction: 0 });
    const { id } = await run.timed("network", () =>
      this.#rest.submit(token, model.name, encryptedInput, task.id, run),
    );
    task.job = { token, id };
    await this.#tasks.save(task);
    return task.job;
  }

  /**
   * @param {Task} task
   * @param {Run} run
   */
  async #discard(task, run) {
    await this.#tasks.end(task);
    if (!task.job) return;
    run.traffic.requests++;
    // A job that cannot be deleted now expires by itself.
    await this.#rest.deleteJob(task.job.token, task.job.id).catch(() => {});
  }

  /**
   * @param {Task} task
   * @returns {Promise<Key>}
   */
  async #keyOf(task) {
    const key = await this.#keyring.find(task.sealed.model.keyParams.profile);
    if (key?.info.fingerprint === task.fingerprint) return key;
    throw new BlindsightError(
      "input",
      "The key that this input was encrypted with has been forgotten. Choose the input again.",
    );
  }
}
