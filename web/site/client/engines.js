// The three WebAssembly modules, each fetched when it is first needed, and the workers that run them.

import { Engine } from "./engine.js";
import { BlindsightError } from "./error.js";
import { once } from "./once.js";

/** @import { Operations as ClearOperations } from "./clear-worker.js" */

// Bundlers find the files by these very expressions.
const PROGRAMS = {
  ckks: {
    address: new URL("./wasm/blindsight_bg.wasm", import.meta.url),
    spawn: () => new Worker(new URL("./worker.js", import.meta.url), { type: "module" }),
  },
  tfhe: {
    address: new URL("./wasm/tfhe_bg.wasm", import.meta.url),
    spawn: () => new Worker(new URL("./tfhe-worker.js", import.meta.url), { type: "module" }),
  },
  clear: {
    address: new URL("./wasm/clear_bg.wasm", import.meta.url),
    spawn: () => new Worker(new URL("./clear-worker.js", import.meta.url), { type: "module" }),
  },
};

/** @typedef {keyof typeof PROGRAMS} Program */

export class Engines {
  /** @type {Map<string, Promise<WebAssembly.Module>>} */
  #modules = new Map();
  /** @type {Map<string, Promise<Engine>>} */
  #schemes = new Map();
  /** @type {Map<string, Promise<Engine<ClearOperations>>>} */
  #clear = new Map();

  /** The standing worker of the first module, which also reads people's files. */
  first() {
    return this.#standing("ckks");
  }

  /**
   * The standing worker for a profile's keys and ciphertexts.
   * @param {string} profile
   */
  of(profile) {
    return this.#standing(schemeOf(profile));
  }

  /**
   * A worker of its own, which the caller stops. Without a profile, it is of the first module.
   * @param {string} [profile]
   * @returns {Promise<Engine>}
   */
  spare(profile = "") {
    return this.#start(schemeOf(profile));
  }

  /**
   * The standing worker for fronts or the one for detectors, so that both get ready side by side.
   * @param {"front" | "detector"} role
   */
  clear(role) {
    return once(this.#clear, role, () => this.#start("clear"));
  }

  /** @param {Program} scheme */
  #standing(scheme) {
    return once(this.#schemes, scheme, () => this.#start(scheme));
  }

  /**
   * @template {import("./serve.js").Operations} Operations
   * @param {Program} program
   * @returns {Promise<Engine<Operations>>}
   */
  async #start(program) {
    const { address, spawn } = PROGRAMS[program];
    return new Engine(await once(this.#modules, program, () => compile(address)), spawn);
  }
}

/** @param {string} profile */
function schemeOf(profile) {
  return profile.startsWith("tfhe-") ? "tfhe" : "ckks";
}

/** @param {URL} address */
async function compile(address) {
  try {
    return await WebAssembly.compileStreaming(fetch(address));
  } catch (cause) {
    const message =
      "The encryption code could not be loaded. Reload the page, in a browser with WebAssembly SIMD.";
    throw new BlindsightError("browser", message, { cause });
  }
}
