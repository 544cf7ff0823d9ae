// The worker that makes keys, encrypts and decrypts under TFHE.

import { serve } from "./serve.js";
import {
  decrypt,
  describeKey,
  encrypt,
  generateKey,
  initSync,
  keyAppendix,
  keyPart,
} from "./wasm/tfhe.js";

serve(initSync, { decrypt, describeKey, encrypt, generateKey, keyAppendix, keyPart });
