// The worker that makes keys, encrypts and decrypts under CKKS, and that reads people's files.

import { serve } from "./serve.js";
import {
  initSync,
  decrypt,
  describeKey,
  encrypt,
  generateKey,
  keyAppendix,
  keyPart,
  keyProfile,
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
  keyProfile,
  readNumbers,
  readPicture,
};

/** @typedef {typeof operations} Operations */

serve(initSync, operations);
