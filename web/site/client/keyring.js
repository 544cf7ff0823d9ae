// The secret keys of one server, one for each profile, and their evaluation keys on that server.

import { BlindsightError, hasStatus } from "./error.js";
import { Table } from "./store.js";

/** @import { Engine } from "./engine.js" */
/** @import { Engines } from "./engines.js" */
/** @import { KeySet, Rest } from "./rest.js" */
/** @import { Run } from "./run.js" */
/** @import { Bytes, KeyInfo, KeyParams } from "./types.js" */

/**
 * @typedef {object} Key
 * @property {Bytes} secret The secret key file.
 * @property {KeyInfo} info
 * @property {string} [token] Of its key set on the server.
 */

/** More workers than this only wait for the network. */
const MOST_WORKERS = 4;
/** While one part of a worker's is on its way, the worker makes the next. */
const PARTS_IN_HAND = 2;

export class Keyring {
  /** @type {Table<Key>} */
  #table;
  #server;
  #rest;
  #engines;

  /** @param {{ database: IDBDatabase, server: URL, rest: Rest, engines: Engines }} parts */
  constructor({ database, server, rest, engines }) {
    this.#table = new Table(database, "keys");
    this.#server = server;
    this.#rest = rest;
    this.#engines = engines;
  }

  /** @param {string} profile */
  find(profile) {
    return this.#table.get(this.#id(profile));
  }

  /** @param {string} profile */
  async require(profile) {
    const key = await this.find(profile);
    if (key) return key;
    throw new BlindsightError(
      "input",
      "This browser holds no key for that model and server. Import the key first.",
    );
  }

  /** @param {KeyParams} keyParams */
  async findOrGenerate(keyParams) {
    const key = await this.find(keyParams.profile);
    if (key) return key;
    const engine = await this.#engines.of(keyParams.profile);
    const secret = await engine.call("generateKey", keyParams);
    return this.#keepFirst({ secret, info: await engine.call("describeKey", secret) });
  }

  /** @param {Bytes} secret */
  async import(secret) {
    const profile = await (await this.#engines.first()).call("keyProfile", secret);
    const info = await (await this.#engines.of(profile)).call("describeKey", secret);
    const kept = await this.#keepFirst({ secret, info });
    if (kept.info.fingerprint === info.fingerprint) return info;
    throw new BlindsightError(
      "input",
      "This browser already holds another key for this server. Export that one if you need it, and forget it first.",
    );
  }

  /**
   * @param {string} profile
   * @returns {Promise<boolean>} False if the server may still hold the evaluation key.
   */
  async forget(profile) {
    const token = (await this.find(profile))?.token;
    await this.#table.delete(this.#id(profile));
    try {
      if (token) await this.#rest.deleteKeySet(token);
      return true;
    } catch (error) {
      return hasStatus(error, 401);
    }
  }

  /**
   * Sends whatever the server lacks of the evaluation key.
   * @param {Key} key
   * @param {Run} run
   * @returns {Promise<string>} The token of the complete key set.
   */
  async upload(key, run) {
    const { token, missing } = await this.#keySet(key, run);
    const { partBytes } = key.info;
    const keyBytes = sum(partBytes);
    let left = sum(missing.map((part) => partBytes[part] ?? 0));
    const report = () => run.report({ stage: "keys", fraction: 1 - left / keyBytes, keyBytes });

    if (left > 0) report();
    await this.makeParts(key, missing, async (part, bytes) => {
      await this.#rest.putKeyPart(token, part, bytes, run);
      left -= bytes.length;
      report();
    });
    return token;
  }

  /**
   * Makes parts of the evaluation key in several workers. Each waits for `use`, so memory stays flat.
   * @param {Key} key
   * @param {number[]} parts
   * @param {(part: number, bytes: Bytes) => unknown} use
   */
  async makeParts({ secret, info }, parts, use) {
    const count = Math.min(navigator.hardwareConcurrency, MOST_WORKERS, parts.length);
    const engines = await Promise.all(
      Array.from({ length: count }, () => this.#engines.spare(info.profile)),
    );
    const queue = [...parts];
    const work = async (/** @type {Engine} */ engine) => {
      for (let part; (part = queue.shift()) !== undefined;) {
        await use(part, await engine.call("keyPart", secret, part));
      }
    };
    try {
      await Promise.all(
        engines.flatMap((engine) => Array.from({ length: PARTS_IN_HAND }, () => work(engine))),
      );
    } finally {
      queue.length = 0;
      engines.forEach((engine) => engine.stop());
    }
  }

  /**
   * The key's set on the server: the one it has, or a new one if that has expired.
   * @param {Key} key
   * @param {Run} run
   * @returns {Promise<KeySet>}
   */
  async #keySet({ info, token }, run) {
    try {
      if (token) return await this.#rest.keySet(token, run);
    } catch (error) {
      if (!hasStatus(error, 401)) throw error;
    }
    const keySet = await this.#rest.createKeySet(info.profile, run);
    await this.#table.update(this.#id(info.profile), (key) =>
      key?.info.fingerprint === info.fingerprint ? { ...key, token: keySet.token } : undefined,
    );
    return keySet;
  }

  /**
   * Stores a key unless its profile has one: a key is never overwritten.
   * @param {Key} key
   */
  #keepFirst(key) {
    return this.#table.update(this.#id(key.info.profile), (old) => old ?? key);
  }

  /** @param {string} profile */
  #id(profile) {
    return [this.#server.href, profile];
  }
}

/** @param {number[]} numbers */
function sum(numbers) {
  return numbers.reduce((total, number) => total + number, 0);
}
