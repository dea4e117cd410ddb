"""Frees the batch of real checkpoints that are fixed at 1, and measures their throughput in onnxruntime."""

from __future__ import annotations

import argparse
import functools
from pathlib import Path

import numpy as np
import slicewise as sw
from checkpoints import CHECKPOINTS
from latency import load, processor_seconds

BATCH = 8


def measure(name: str, folder: Path, rounds: int) -> None:
    checkpoint = CHECKPOINTS[name]
    fixed, batched = folder / f"{name}.fixed.onnx", folder / f"{name}.batched.onnx"
    shapes = {input_name: value.shape for input_name, value in checkpoint.feeds.items()}
    sw.simplify(checkpoint.path(folder, name), fixed, input_shapes=shapes, exact=True)
    sw.make_dynamic(fixed, batched)
    many = {input_name: np.repeat(value, BATCH, axis=0) for input_name, value in checkpoint.feeds.items()}
    session = load(batched)
    runs = {
        "fixed": (1, functools.partial(load(fixed).run, None, checkpoint.feeds)),
        "batch 1": (1, functools.partial(session.run, None, checkpoint.feeds)),
        f"batch {BATCH}": (BATCH, functools.partial(session.run, None, many)),
    }
    timings = [{label: processor_seconds(run) for label, (_, run) in runs.items()} for _ in range(rounds)]
    expected = timings[0]["fixed"][1][0]
    print(name)
    for label, (items, _) in runs.items():
        rate = items / min(each[label][0] for each in timings)
        error = np.abs(timings[0][label][1][0] - expected).max() / np.abs(expected).max()
        print(f"  {label:8} {rate:6.1f} items/s  error {error:.0e}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["resnet-50"], help=", ".join(CHECKPOINTS))
    parser.add_argument("--folder", type=Path, default=Path("build/checkpoints"), help="where the models are kept")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    for name in arguments.names:
        measure(name, arguments.folder, arguments.rounds)


if __name__ == "__main__":
    main()
