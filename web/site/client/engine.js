// A WebAssembly module behind a Web Worker, so that the page's thread never computes.

import { BlindsightError } from "./error.js";

/** @import { Reply } from "./serve.js" */

/**
 * One worker. It answers calls in the order in which they were made.
 * @template {import("./serve.js").Operations} [Operations=import("./worker.js").Operations]
 */
export class Engine {
  #module;
  #spawn;
  /** @type {Worker | undefined} */
  #worker;
  /** @type {{ resolve: (value: never) => void, reject: (error: Error) => void }[]} */
  #waiting = [];

  /**
   * @param {WebAssembly.Module} module
   * @param {() => Worker} spawn Starts the script that goes with the module.
   */
  constructor(module, spawn) {
    this.#spawn = spawn;
    this.#module = module;
    this.#worker = this.#start();
  }

  /**
   * @template {keyof Operations} Name
   * @param {Name} name
   * @param {Parameters<Operations[Name]>} parameters
   * @returns {Promise<Awaited<ReturnType<Operations[Name]>>>}
   */
  call(name, ...parameters) {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ resolve, reject });
      this.#worker ??= this.#start();
      this.#worker.postMessage({ name, parameters });
    });
  }

  /**
   * Ends the worker and frees its memory. A later call starts a new one.
   * @param {Error} [reason] For the calls that are still waiting.
   */
  stop(reason = new Error("The worker was stopped.")) {
    this.#worker?.terminate();
    this.#worker = undefined;
    for (const { reject } of this.#waiting.splice(0)) reject(reason);
  }

  #start() {
    const worker = this.#spawn();
    worker.onerror = (event) =>
      this.stop(event instanceof ErrorEvent ? crashed(event) : notLoaded());
    worker.onmessage = (/** @type {MessageEvent<Reply>} */ { data }) => {
      if ("crash" in data) this.stop(crashed(data.crash));
      else if ("refusal" in data)
        this.#waiting.shift()?.reject(new BlindsightError("input", data.refusal));
      else this.#waiting.shift()?.resolve(/** @type {never} */ (data.value));
    };
    worker.postMessage(this.#module);
    return worker;
  }
}

/** @param {unknown} cause */
function crashed(cause) {
  const message =
    "The encryption code stopped, perhaps for lack of memory. Close other tabs and try again.";
  return new BlindsightError("browser", message, { cause });
}

function notLoaded() {
  const message = "A part of this page could not be loaded. Check your connection and try again.";
  return new BlindsightError("network", message);
}
