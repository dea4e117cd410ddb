"""The command as a user meets it: reports, exit status, and output that is whole or absent."""

import json
import os
import signal
import subprocess

import pytest
import slicewise
from files import COMMAND, as_bytes, assert_refused, field, run, simple, varint, write
from oracle import parse


@pytest.fixture
def model(tmp_path):
    text = "g (float[n, k] x, float[8, 2] w) => () { [project] t = MatMul (x, w)  [find] y = NonZero (t) }"
    return write(tmp_path / "model.onnx", parse(text))


def test_summary(model):
    result = run("infer", model)
    assert (result.returncode, result.stderr) == (0, b"")
    lines = [" ".join(line.split()) for line in result.stdout.decode().splitlines()]
    assert {"x float32[n, k]", "y int64[2, nonzero_0]", "k == 8 MatMul 'project'", "1 of 2 tensors exact"} < set(lines)
    assert "1 tensor the result of NonZero 'find' depends on values" in lines
    assert os.listdir(model.parent) == ["model.onnx"]


def test_json(model):
    report = json.loads(run("infer", model, "--json", "-o", model).stdout)
    assert report["version"] in run("--version").stdout.decode()
    assert report["requirements"] == ["k == 8"]
    assert {"name": "t", "dtype": "float32", "shape": ["n", 2]} in report["tensors"]
    failure = run("infer", model, "--json", "--set", "k=3")
    assert failure.returncode == 1 and "cannot run" in json.loads(failure.stdout)["error"]


def test_show(model):
    assert run("show", model, "proj*").stdout == b"t: float32[n, 2] = MatMul(x, w)\n"


def test_the_module_writes_the_same_bytes(model):
    assert run("infer", model, "-o", "-").stdout == slicewise.infer(model)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("infer", "MODEL"),
        ("infer absent.onnx", "No such file"),
        ("infer .", "directory"),
        ("infer model.onnx --unheard-of", "--help"),
        ("infer model.onnx -o absent/out.onnx", "cannot write"),
        ("infer model.onnx -o .", "cannot write"),
        ("infer model.onnx --set m=1", "no input dim 'm'"),
        ("infer model.onnx --set n=-1", "no size"),
        ("infer model.onnx --assume n<0", "cannot hold"),
        ("infer model.onnx --input-shape z:1", "'z'"),
        ("show model.onnx absent", "no node matches"),
    ],
)
def test_bad_usage(model, arguments, message):
    assert_refused(run(*arguments.split(), cwd=model.parent), 2, message)


def test_a_model_that_can_never_run(model):
    result = run("infer", model, "--set", "k=3", "-o", model.parent / "out.onnx")
    assert_refused(result, 1, "MatMul 'project' cannot run", "float32[n, 3], float32[8, 2]", "3 and 8")
    assert os.listdir(model.parent) == ["model.onnx"]


@pytest.mark.parametrize("attack", [b"\x1b[2J\x07", b'"\\\r\x00', "\x9b\u202e".encode(), b"\xff\xc3"], ids=repr)
@pytest.mark.parametrize("last", ["Relu (tNAME)", "Add (xNAME, wNAME)", "Relu (absentNAME)"])
def test_names_cannot_drive_the_terminal(tmp_path, attack, last):
    text = f"""g (float[nNAME, 3] xNAME, float[2] wNAME, float[?] vNAME) => () {{
        [nodeNAME] tNAME = domainNAME.OpNAME <keyNAME = "valueNAME"> (xNAME)
        [lastNAME] yNAME = {last}
    }}"""
    # Of the same length, so that the bytes stay a message.
    path = write(
        tmp_path / "model.onnx", as_bytes(parse(text.replace("NAME", "NAMES"))).replace(b"NAMES", attack.ljust(5))
    )
    for arguments in (
        ["infer"],
        ["show"],
        ["infer", "--json"],
        ["infer", "--set", "n=1"],
        ["infer", "--input-shape=x:1"],
    ):
        result = run(*arguments, path)
        assert result.returncode in (0, 1, 2)
        assert (result.stdout + result.stderr).decode().replace("\n", "").isprintable()
        if "--json" in arguments:
            assert json.loads(result.stdout)["version"]


def test_a_full_disk_leaves_the_old_output(model):
    output = write(model.parent / "out.onnx", b"old")
    assert_refused(run("infer", model, "-o", output, file_size=50), 2, "cannot write")
    assert output.read_bytes() == b"old"
    assert sorted(os.listdir(model.parent)) == ["model.onnx", "out.onnx"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_kill_leaves_the_output_whole(tmp_path, number):
    # An unknown field of zeros takes a while to write, and no room in the source.
    padding = 200 << 20
    source = write(tmp_path / "model.onnx", as_bytes(simple()) + field(1000)[:-1] + varint(padding))
    os.truncate(source, source.stat().st_size + padding)
    output = write(tmp_path / "out.onnx", b"old")
    with subprocess.Popen([COMMAND, "infer", source, "-o", output], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and len(os.listdir(tmp_path)) == 2:
            pass
        process.send_signal(number)
    # The write may win the race.
    assert output.stat().st_size > source.stat().st_size or output.read_bytes() == b"old"
    assert number == signal.SIGKILL or len(os.listdir(tmp_path)) == 2
    for path in tmp_path.iterdir():
        path.unlink()


def test_a_split_with_too_many_outputs_is_refused():
    done = run("slice", "dim=0", "--from", "torch_unbind", "--shape", "20000", text=True)
    assert done.returncode == 2
    assert "at most 10000" in done.stderr
