// The worker's side of engine.js. Its first message is the compiled module; the rest are calls.

import {
  initSync,
  decrypt,
  describeKey,
  encrypt,
  generateKey,
  keyAppendix,
  keyPart,
  readNumbers,
  readPicture,
} from "./wasm/blindsight.js";

const operations = {
  decrypt,
  describeKey,
  encrypt,
  generateKey,
  keyAppendix,
  keyPart,
  readNumbers,
  readPicture,
};

/** @typedef {typeof operations} Operations */
/** @typedef {{ name: keyof Operations, parameters: unknown[] }} Call */
/** @typedef {{ value: unknown } | { refusal: string } | { crash: unknown }} Reply */

self.onmessage = (/** @type {MessageEvent<WebAssembly.Module>} */ { data: module }) => {
  initSync({ module });
  self.onmessage = (/** @type {MessageEvent<Call>} */ { data }) => {
    const reply = answer(data);
    const transfer =
      "value" in reply && ArrayBuffer.isView(reply.value) ? [reply.value.buffer] : [];
    self.postMessage(reply, { transfer });
  };
};

/**
 * @param {Call} call
 * @returns {Reply}
 */
function answer({ name, parameters }) {
  try {
    return { value: Reflect.apply(operations[name], undefined, parameters) };
  } catch (error) {
    // The module refuses bad input with a plain Error. Anything else is a trap, which leaves it unusable.
    return error instanceof Error && error.name === "Error"
      ? { refusal: error.message }
      : { crash: error };
  }
}
