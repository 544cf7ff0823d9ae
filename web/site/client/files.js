import { BlindsightError } from "./error.js";

/** A file is read whole, and copied once into the worker and once into the module. */
const LARGEST_FILE_BYTES = 100_000_000;

/** @param {Blob} file */
export async function read(file) {
  if (file.size > LARGEST_FILE_BYTES) {
    throw new BlindsightError(
      "input",
      `This file is larger than ${LARGEST_FILE_BYTES / 1e6} MB. Choose a smaller one.`,
    );
  }
  try {
    return new Uint8Array(await file.arrayBuffer());
  } catch (cause) {
    throw new BlindsightError(
      "input",
      "This file cannot be read: it is a folder, or it has moved. Choose it again.",
      { cause },
    );
  }
}
