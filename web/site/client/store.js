// What outlives the page, in IndexedDB: secret keys, an unfinished round trip, an enrolled face.

import { BlindsightError } from "./error.js";

const DATABASE = "blindsight";
const TABLES = /** @type {const} */ (["keys", "tasks", "faces"]);

/**
 * One object store. Each call is a transaction of its own.
 * @template T
 */
export class Table {
  #database;
  #name;

  /**
   * @param {IDBDatabase} database
   * @param {(typeof TABLES)[number]} name
   */
  constructor(database, name) {
    this.#database = database;
    this.#name = name;
  }

  /**
   * @param {IDBValidKey} id
   * @returns {Promise<T | undefined>}
   */
  async get(id) {
    return (await this.#transact("readonly", (store) => store.get(id))).result;
  }

  /**
   * Reads and replaces a record in one step, so that two tabs cannot both think they were first.
   * @template {T | undefined} U
   * @param {IDBValidKey} id
   * @param {(old: T | undefined) => U} change Returning nothing leaves the table as it is.
   * @returns {Promise<U>} What `change` returned.
   */
  async update(id, change) {
    /** @type {U | undefined} */
    let record;
    await this.#transact("readwrite", (store) => {
      const request = store.get(id);
      request.onsuccess = () => {
        record = change(request.result);
        if (record !== undefined) store.put(record, id);
      };
    });
    return /** @type {U} */ (record);
  }

  /** @param {IDBValidKey | IDBKeyRange} ids */
  async delete(ids) {
    await this.#transact("readwrite", (store) => store.delete(ids));
  }

  /**
   * @template R
   * @param {IDBTransactionMode} mode
   * @param {(store: IDBObjectStore) => R} work
   * @returns {Promise<R>} Once the transaction has been committed.
   */
  #transact(mode, work) {
    return new Promise((resolve, reject) => {
      const transaction = this.#database.transaction(this.#name, mode);
      const outcome = work(transaction.objectStore(this.#name));
      transaction.oncomplete = () => resolve(outcome);
      transaction.onabort = () => reject(storageError(transaction.error));
    });
  }
}

/** @returns {Promise<IDBDatabase>} */
export function openDatabase() {
  return new Promise((resolve, reject) => {
    const request = indexedDB.open(DATABASE, 1);
    request.onupgradeneeded = () =>
      TABLES.forEach((name) => request.result.createObjectStore(name));
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  }).catch((cause) => {
    throw storageError(cause);
  });
}

/** @param {unknown} cause */
function storageError(cause) {
  const message =
    "This browser could not store your key. Allow this site to keep data, or free some disk space.";
  return new BlindsightError("browser", message, { cause });
}
