// The public face of the browser client. docs/browser.md is its manual.

export { givenInput } from "./clear.js";
export { Client } from "./client.js";
export { BlindsightError } from "./error.js";

/** @typedef {import("./types.js").Face} Face */
/** @typedef {import("./types.js").Model} Model */
/** @typedef {import("./types.js").Output} Output */
/** @typedef {import("./types.js").Prediction} Prediction */
/** @typedef {import("./types.js").Preview} Preview */
/** @typedef {import("./types.js").Progress} Progress */
/** @typedef {import("./types.js").RunOptions} RunOptions */
/** @typedef {import("./types.js").Sealed} Sealed */
/** @typedef {import("./types.js").Tensor} Tensor */
/** @typedef {import("./types.js").Verdict} Verdict */
/** @typedef {import("./types.js").Verification} Verification */
