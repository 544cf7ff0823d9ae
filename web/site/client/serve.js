// A worker's side of engine.js. Its first message is the compiled module; the rest are calls.

/** @typedef {Record<string, (...parameters: never[]) => unknown>} Operations */
/** @typedef {{ name: string, parameters: unknown[] }} Call */
/** @typedef {{ value: unknown } | { refusal: string } | { crash: unknown }} Reply */

/**
 * @param {(options: { module: WebAssembly.Module }) => unknown} instantiate
 * @param {Operations} operations
 */
export function serve(instantiate, operations) {
  self.onmessage = (/** @type {MessageEvent<WebAssembly.Module>} */ { data: module }) => {
    instantiate({ module });
    self.onmessage = (/** @type {MessageEvent<Call>} */ { data }) => {
      const reply = answer(operations, data);
      const transfer =
        "value" in reply && ArrayBuffer.isView(reply.value) ? [reply.value.buffer] : [];
      self.postMessage(reply, { transfer });
    };
  };
}

/**
 * @param {Operations} operations
 * @param {Call} call
 * @returns {Reply}
 */
function answer(operations, { name, parameters }) {
  try {
    return { value: operations[name]?.(.../** @type {never[]} */ (parameters)) };
  } catch (error) {
    // The module refuses bad input with a plain Error. Anything else is a trap, which leaves it unusable.
    return error instanceof Error && error.name === "Error"
      ? { refusal: error.message }
      : { crash: error };
  }
}
