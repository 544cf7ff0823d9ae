#![no_main]

blindsight_fuzz::target!(ciphertexts, mebibytes = 256);
