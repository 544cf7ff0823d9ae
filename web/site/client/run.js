/** @import { Progress, RunOptions, Seconds, Traffic } from "./types.js" */

/** One round trip in flight: its abort signal, its progress and its accounts. */
export class Run {
  /** @type {Seconds} */
  seconds = { prepare: 0, encrypt: 0, keys: 0, network: 0, evaluate: 0, decrypt: 0 };
  /** @type {Traffic} */
  traffic = { keys: 0, input: 0, result: 0, other: 0, requests: 0 };
  /** @type {Progress} */
  #progress = { stage: "encrypt", fraction: 0 };
  #failed = new AbortController();
  #onProgress;

  /** @param {RunOptions} [options] */
  constructor({ signal, onProgress } = {}) {
    this.signal = AbortSignal.any([this.#failed.signal, ...(signal ? [signal] : [])]);
    this.#onProgress = onProgress;
  }

  /** @param {Progress} progress */
  report(progress) {
    this.#progress = progress;
    if (!this.signal.aborted) this.#onProgress?.(progress);
  }

  /** @param {Progress["retrying"]} retrying */
  reportRetry(retrying) {
    this.report({ ...this.#progress, retrying });
  }

  /** Stops whatever of this run is still going on, after one branch of it has failed. */
  stop() {
    this.#failed.abort();
  }

  /**
   * Does some work and books its duration.
   * @template T
   * @param {keyof Seconds} account
   * @param {() => Promise<T>} work
   */
  async timed(account, work) {
    this.signal.throwIfAborted();
    const start = performance.now();
    try {
      return await work();
    } finally {
      this.seconds[account] += (performance.now() - start) / 1000;
    }
  }
}
