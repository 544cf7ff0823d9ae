// The worker that makes keys, encrypts and decrypts.

import { serve } from "./serve.js";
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

serve(initSync, operations);
