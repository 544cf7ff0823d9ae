// The worker's side of clear.js. Each call brings its file, so a new worker can serve any call.

import { serve } from "./serve.js";
import { compare, Finder, Front, initSync, preprocess } from "./wasm/clear.js";

/** @import { Bytes, Face, KeyParams } from "./types.js" */

/**
 * Keeps the last network that was prepared, which takes longer than running it.
 * @template {Front | Finder} Network
 * @param {new (params: string, file: Uint8Array) => Network} Kind
 * @param {(keyParams: KeyParams) => string | undefined} identify
 */
function latest(Kind, identify) {
  /** @type {{ id: string | undefined, network: Network } | undefined} */
  let kept;
  return (/** @type {KeyParams} */ keyParams, /** @type {Bytes} */ file) => {
    const id = identify(keyParams);
    if (!kept || kept.id !== id) {
      const network = new Kind(JSON.stringify(keyParams), file);
      kept?.network.free();
      kept = { id, network };
    }
    return kept.network;
  };
}

const front = latest(Front, ({ model_id }) => model_id);
const finder = latest(Finder, ({ published }) => published?.faces?.detector.blake3);

const operations = {
  /** @type {(keyParams: KeyParams, file: Bytes) => void} */
  prepareFront: (keyParams, file) => void front(keyParams, file),

  /** @type {(keyParams: KeyParams, file: Bytes, values: Float32Array, fromPicture: boolean) => Float32Array} */
  runFront: (keyParams, file, values, fromPicture) =>
    front(keyParams, file).run(values, fromPicture),

  /** @type {(keyParams: KeyParams, file: Bytes) => void} */
  prepareFinder: (keyParams, file) => void finder(keyParams, file),

  /** @type {(keyParams: KeyParams, file: Bytes, photo: Bytes) => Face[]} */
  findFaces: (keyParams, file, photo) =>
    finder(keyParams, file).find(JSON.stringify(keyParams), photo),

  /** @type {(keyParams: KeyParams, faces: Face[]) => Float32Array} */
  preprocess: (keyParams, faces) => {
    const inputs = faces.map(({ width, height, rgba }) =>
      preprocess(JSON.stringify(keyParams), width, height, Uint8Array.from(rgba)),
    );
    return Float32Array.from(inputs.flatMap((input) => [...input]));
  },

  /** @type {(keyParams: KeyParams, first: number[], second: number[]) => import("./types.js").Verdict} */
  compare: (keyParams, first, second) =>
    compare(JSON.stringify(keyParams), Float64Array.from(first), Float64Array.from(second)),
};

/** @typedef {typeof operations} Operations */

serve(initSync, operations);
