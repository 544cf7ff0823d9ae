// The first two panels: the visitor's picture with the model's crop, and the ciphertext.

import { byId, draw, fill } from "./dom.js";
import * as format from "./format.js";

/** @import { Preview, Sealed } from "../client/index.js" */

/** Dots across the ciphertext's picture: few enough to be seen one by one. */
const CIPHER_SIDE = 48;

const original = byId("original", HTMLImageElement);
const cipher = byId("cipher", HTMLCanvasElement);

/** @param {string} [fileName] */
export function clearPictures(fileName = "") {
  URL.revokeObjectURL(original.src);
  original.removeAttribute("src");
  original.hidden = cipher.hidden = byId("crop").hidden = true;
  byId("invitation").hidden = false;
  byId("file-name").textContent = fileName;
  byId("cipher-caption").textContent =
    "Only encrypted data ever arrives here. Without your key it is noise.";
  sweep(0);
}

/**
 * @param {Sealed} sealed
 * @param {File} [file] Absent after a reload, which keeps the crop alone.
 */
export function showPictures({ preview, encryptedInput }, file) {
  if (preview) {
    byId("invitation").hidden = true;
    byId("crop").hidden = false;
    byId("crop-size").textContent = `${preview.width} × ${preview.height}`;
    draw(byId("crop-pixels", HTMLCanvasElement), preview);
    if (file) {
      original.src = URL.createObjectURL(file);
      original.hidden = false;
    }
  }
  draw(cipher, asPixels(encryptedInput));
  cipher.hidden = false;
  byId("cipher-caption").textContent =
    `A piece of the ${format.bytes(encryptedInput.length)} that it receives, drawn as pixels. ` +
    "The same input gives different noise every time.";
}

/**
 * Shows on the ciphertext how far the server has come.
 * @param {number} fraction
 */
export function sweep(fraction) {
  fill(byId("cipher-frame"), fraction);
}

/**
 * Bytes from the middle of a file, clear of its header, three to a dot.
 * @param {Uint8Array} bytes
 * @returns {Preview}
 */
function asPixels(bytes) {
  const rgba = new Uint8ClampedArray(4 * CIPHER_SIDE ** 2).fill(255);
  for (let dot = 0, at = bytes.length >> 1; dot < CIPHER_SIDE ** 2; dot++, at += 3) {
    rgba.set(bytes.subarray(at, at + 3), 4 * dot);
  }
  return { width: CIPHER_SIDE, height: CIPHER_SIDE, rgba };
}
