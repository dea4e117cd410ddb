"""The module as one guest among others in a process."""

import importlib.util
import itertools
import signal
import subprocess
import sys

import pytest
import slicewise as sw
from files import simple, write
from oracle import parse

NEIGHBOURS = [name for name in ("onnx", "onnxruntime", "torch") if importlib.util.find_spec(name)]
USE = """
model = slicewise.infer(onnx.load(sys.argv[1]))
x = slicewise.copy(numpy.ones((1 << 18, 8), numpy.float32), "::-1, ::2")
print(onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})[0].shape)
"""


@pytest.mark.parametrize("place", range(len(NEIGHBOURS) + 1))
def test_imports_in_any_order(place, tmp_path):
    names = [*NEIGHBOURS[:place], "slicewise, slicewise._copy", *NEIGHBOURS[place:]]
    program = f"import sys, {', '.join(names)}, numpy{USE}"
    done = subprocess.run(
        [sys.executable, "-c", program, write(tmp_path / "m.onnx", simple())],
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.stdout == "(524288, 4)\n", done.stderr


@pytest.mark.parametrize("job", [sw.infer, sw.simplify])
def test_ctrl_c_stops_the_work_and_writes_nothing(job, tmp_path):
    """The signal comes from a timer that counts processor time, so it lands inside the call on any machine."""
    nodes = " ".join(f"t{b} = Relu (t{a})" for a, b in itertools.pairwise(range(100_000)))
    source = write(tmp_path / "m.onnx", parse(f"g (float[n] t0) => (float[n] t99999) {{ {nodes} }}"))
    earlier = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.001)
            job(source, tmp_path / "out.onnx")
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier)
    assert list(tmp_path.iterdir()) == [source]
