#![no_main]

blindsight_fuzz::target!(envelope, mebibytes = 256);
