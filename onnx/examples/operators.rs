//! Prints `docs/operators.md`.

fn main() {
    print!("{}", blindsight_onnx::operator_reference());
}
