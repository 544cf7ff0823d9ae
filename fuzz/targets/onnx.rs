#![no_main]

blindsight_fuzz::target!(onnx, mebibytes = 8192);
