#![no_main]

blindsight_fuzz::target!(keys, mebibytes = 256);
