//! What the binary carries, so that it works with no file at hand.

/// A calibrated model.
pub struct Model {
    /// The name that it is served under.
    pub name: &'static str,
    /// Its ONNX file.
    pub onnx: &'static [u8],
}

/// ResNet-20 for CIFAR-10, with its labels and picture preprocessing.
pub const RESNET20: Model = Model {
    name: "resnet20",
    onnx: include_bytes!("../../models/resnet20_calibrated.onnx"),
};

/// LeNet-5 for MNIST, with its labels and picture preprocessing.
pub const LENET5: Model = Model {
    name: "lenet5",
    onnx: include_bytes!("../../models/lenet5_calibrated.onnx"),
};

/// A drawn picture that ResNet-20 knows.
pub const SAMPLE_PICTURE: &[u8] = include_bytes!("../../models/sample.png");
