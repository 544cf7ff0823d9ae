#![no_main]

blindsight_fuzz::target!(key_params, mebibytes = 256);
