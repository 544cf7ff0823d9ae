#![no_main]

blindsight_fuzz::target!(requests, mebibytes = 256);
