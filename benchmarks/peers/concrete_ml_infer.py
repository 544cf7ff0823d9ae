"""Compiles an ONNX digit network with Concrete-ML and times one real FHE inference."""

import argparse
import time
from pathlib import Path

import numpy as np
from concrete.ml.torch.compile import compile_onnx_model

import onnx


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="ONNX file, opset 14, batch size 1")
    parser.add_argument("data", type=Path, help="npz file of `calibration`, `inputs` and `labels`")
    parser.add_argument("--bits", type=int, default=6, help="of weights, activations and look-ups")
    parser.add_argument(
        "--compile-only", action="store_true", help="make no keys, and time nothing"
    )
    args = parser.parse_args()

    data = np.load(args.data)
    module = compile_onnx_model(
        onnx.load(args.model),
        data["calibration"],
        n_bits=args.bits,
        # The faster of its two kinds of rounding.
        rounding_threshold_bits={"n_bits": args.bits, "method": "approximate"},
    )
    circuit = module.fhe_circuit
    # This is its quantisation alone, without noise, which favours it.
    outputs = [module.forward(image[None], fhe="disable") for image in data["inputs"]]
    accuracy = np.mean(np.concatenate(outputs).argmax(1) == data["labels"])
    print(f"bootstraps={circuit.programmable_bootstrap_count} accuracy={accuracy}")
    if args.compile_only:
        return

    circuit.keygen()
    encrypted = circuit.encrypt(module.quantize_input(data["inputs"][:1]))
    start = time.perf_counter()
    circuit.run(encrypted)
    print(f"seconds={time.perf_counter() - start:.1f}")


if __name__ == "__main__":
    main()
