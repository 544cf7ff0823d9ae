// A task is an encrypted input on its way. It is stored before anything is sent, and the tab
// remembers its id, so a reload can take it up while other tabs leave it alone.

import { Table } from "./store.js";

/** @import { Sealed } from "./types.js" */

/**
 * @typedef {object} Task
 * @property {string} id Also the idempotency key. Ids sort by age.
 * @property {Sealed} sealed
 * @property {string} fingerprint Of the key that it is encrypted under.
 * @property {{ token: string, id: string }} [job] Once the server has accepted it.
 */

/** A tab that is closed in mid-job leaves its task behind, for this long. */
const KEPT_MILLISECONDS = 24 * 60 * 60 * 1000;

export class Tasks {
  /** @type {Table<Task>} */
  #table;
  #slot;

  /**
   * @param {IDBDatabase} database
   * @param {URL} server
   */
  constructor(database, server) {
    this.#table = new Table(database, "tasks");
    this.#slot = `blindsight task ${server}`;
  }

  /**
   * Stores a new task as this tab's latest.
   * @param {Sealed} sealed
   * @param {string} fingerprint
   * @returns {Promise<Task>}
   */
  async begin(sealed, fingerprint) {
    const id = [Date.now(), ...crypto.getRandomValues(new Uint32Array(4))].join("-");
    const task = { id, sealed, fingerprint };
    await this.save(task);
    sessionStorage.setItem(this.#slot, id);
    return task;
  }

  /** @param {Task} task */
  async save(task) {
    await this.#table.update(task.id, () => task);
  }

  /** This tab's latest task, if it is unfinished. */
  async unfinished() {
    const id = sessionStorage.getItem(this.#slot);
    return id === null ? undefined : this.#table.get(id);
  }

  /** @param {Task} task */
  end(task) {
    return this.#table.delete(task.id);
  }

  dropAbandoned() {
    return this.#table.delete(IDBKeyRange.upperBound(`${Date.now() - KEPT_MILLISECONDS}`));
  }
}
