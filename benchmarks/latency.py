"""Times real checkpoints in onnxruntime, with its default optimiser, before and after each simplifier."""

from __future__ import annotations

import argparse
import functools
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import slicewise as sw
from checkpoints import CHECKPOINTS


def onnxsim(source: Path, target: Path) -> None:
    import onnxsim

    onnx.save(onnxsim.simplify(onnx.load(source))[0], target)


def onnxslim(source: Path, target: Path) -> None:
    import onnxslim

    onnx.save(onnxslim.slim(onnx.load(source)), target)


PEERS = {"onnxsim": onnxsim, "onnxslim": onnxslim}
OURS: dict[str, Callable[[Path, Path], object]] = {
    "slicewise": sw.simplify,
    "--opset 24": functools.partial(sw.simplify, opset=24, non_empty=True),
}


def processor_seconds(action: Callable[[], Any]) -> tuple[float, Any]:
    start = time.process_time()
    result = action()
    return time.process_time() - start, result


def load(path: Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def compare(name: str, folder: Path, rounds: int, with_peers: bool) -> None:
    checkpoint = CHECKPOINTS[name]
    paths = {"original": checkpoint.path(folder, name)}
    for tool, simplify in (OURS | PEERS if with_peers else OURS).items():
        paths[tool] = folder / f"{name}.{tool.strip('-').replace(' ', '')}.onnx"
        try:
            if tool in OURS or not paths[tool].exists():
                simplify(paths["original"], paths[tool])
        except Exception as error:  # a peer may raise anything
            print(f"{name}: {tool} fails: {error}")
            del paths[tool]
    # The first load may have to read the disk.
    for path in paths.values():
        load(path)
    loaded = {tool: processor_seconds(functools.partial(load, path)) for tool, path in paths.items()}
    runs = {tool: functools.partial(session.run, None, checkpoint.feeds) for tool, (_, session) in loaded.items()}
    timings = [{tool: processor_seconds(run) for tool, run in runs.items()} for _ in range(rounds)]
    best = {tool: min(each[tool][0] for each in timings) for tool in runs}
    expected = timings[0]["original"][1][0]
    print(f"{name}: loads in {loaded['original'][0] * 1e3:.0f} ms, runs in {best['original'] * 1e3:.1f} ms")
    for tool in list(paths)[1:]:
        error = np.abs(timings[0][tool][1][0] - expected).max() / np.abs(expected).max()
        load_time, latency = loaded[tool][0] / loaded["original"][0], best[tool] / best["original"]
        print(f"  {tool:12} load {load_time:.2f}x  latency {latency:.2f}x  error {error:.0e}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(CHECKPOINTS), help=", ".join(CHECKPOINTS))
    parser.add_argument("--folder", type=Path, default=Path("build/checkpoints"), help="where the models are kept")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_args()
    for name in arguments.names:
        compare(name, arguments.folder, arguments.rounds, not arguments.no_peers)


if __name__ == "__main__":
    main()
