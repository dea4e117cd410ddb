"""Files that users really have: what is kept, what is recomputed, and external data."""

import os

import numpy as np
import onnx
import pytest
import slicewise
from files import assert_refused, field, run, shapes, simple, write
from onnx import TensorProto, helper, numpy_helper
from oracle import claimed_dims, load, parse

BRANCHING = """g (float[n, 4] x, bool c) => (float[?, ?] y) <float[?, ?] t> {
    t = Mul (x, "[1.0, 2.0, 3.0, 4.0]")
    y = If (c) <then_branch = a () => (float[?, ?] u) { u = local.f (t) }, else_branch = b () => (v) { v = Neg (t) }>
} f (p) => (q) { q = Softmax <axis = 1> (p) }"""


def messages(message):
    yield message
    for descriptor, value in message.ListFields():
        if descriptor.message_type:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from messages(part)


def test_everything_but_shapes_is_kept():
    model = parse(BRANCHING)
    marks = []
    for i, message in enumerate(list(messages(model))):
        marks.append(field(1000, f"unknown {i};"))
        message.MergeFromString(marks[-1])
        for name in {"doc_string", "denotation"} & set(message.DESCRIPTOR.fields_by_name):
            setattr(message, name, f"{name} {i};")
            marks.append(f"{name} {i};".encode())
        if hasattr(message, "metadata_props"):
            message.metadata_props.add(key=f"key {i};", value="value")
            marks.append(f"key {i};".encode())
    written = slicewise.infer(model.SerializeToString())
    assert [mark for mark in marks if written.count(mark) != 1] == []
    assert slicewise.infer(written) == written
    inferred = onnx.load_from_string(written)
    assert shapes(inferred)["y"] == ["n", 4]
    for each in model, inferred:
        for graph in [message for message in messages(each) if isinstance(message, onnx.GraphProto)]:
            del graph.value_info[:], graph.output[:]
    assert inferred == model


@pytest.mark.parametrize("options", [{}, {"assume": "n <= 9"}, {"set": "n=2"}, {"input_shapes": "x:a+b,4"}], ids=str)
def test_inferring_again_changes_no_byte(options):
    model = parse(BRANCHING)
    model.metadata_props.add(key="author", value="someone")
    once = slicewise.infer(model.SerializeToString(), **options)
    assert slicewise.infer(once) == once


def test_shapes_do_not_make_a_normalizer_run_in_place():
    model = parse(
        'g (float[2, 2] x) => (float[?, ?] y) { a = Neg (x)  b = ai.onnx.ml.Normalizer <norm = "L2"> (a)  y = Neg (b) }'
    )
    x = np.array([[3, -4], [-6, 8]], np.float32)
    (y,) = load(slicewise.infer(model), expose=False).run(None, {"x": x})
    np.testing.assert_allclose(y, [[0.6, -0.8], [-0.6, 0.8]], rtol=1e-6)


def test_output_may_name_the_input(tmp_path):
    path = write(tmp_path / "model.onnx", simple())
    path.chmod(0o640)
    (tmp_path / "link.onnx").symlink_to(path)
    for output in path, tmp_path / "link.onnx":
        assert run("infer", path, "-o", output).returncode == 0
        assert onnx.load(path) == slicewise.infer(simple())
    assert path.stat().st_mode & 0o777 == 0o640
    assert (tmp_path / "link.onnx").is_symlink()
    assert sorted(os.listdir(tmp_path)) == ["link.onnx", "model.onnx"]


def test_pipes():
    result = run("infer", "-", "-o", "-", input=simple().SerializeToString())
    assert result.stdout == slicewise.infer(simple().SerializeToString())
    assert b"2 of 2 tensors exact" in result.stderr


def test_unsorted_nodes_are_sorted():
    model = parse(BRANCHING)
    model.graph.node.reverse()
    assert slicewise.infer(model) == slicewise.infer(parse(BRANCHING))


def test_stale_annotations_are_replaced():
    model = parse("g (float[n] x) => (float[7] y) <int64[1, 1] t, float[3] gone> { t = Relu (x)  y = Neg (t) }")
    inferred = slicewise.infer(model)
    assert shapes(inferred) == {"x": ["n"], "t": ["n"], "y": ["n"]}
    assert inferred.graph.value_info[0].type.tensor_type.elem_type == TensorProto.FLOAT


def test_a_subgraph_keeps_nothing_from_a_guess_that_failed():
    model = parse("""g (float[2, 3] x, int64 n) => () {
        y = Loop (n, "", x) <body = b (int64 i, bool c, s) => (c, grown) {
            z = Scan (s) <num_scan_inputs = 1, body = inner (row) => (out) { out = Relu (row) }>
            grown = Unsqueeze (s, "[0]")
        }>
    }""")
    scan = slicewise.infer(model).graph.node[0].attribute[0].g.node[0]
    assert shapes(scan.attribute[1].g) == {"row": None, "out": None}


def with_dims(*dims):
    model = parse("g (float[1, 1] x) => () { y = Transpose (x)  z = Flatten <axis = 0> (x) }")
    model.graph.input[0].CopyFrom(helper.make_tensor_value_info("x", TensorProto.FLOAT, dims))
    return slicewise.infer(model)


@pytest.mark.parametrize("dim", [None, "", "?", "None", "-1", -1])
def test_each_nameless_dim_is_its_own(dim):
    model = with_dims(dim, dim)
    assert shapes(model) == {"x": ["x_0", "x_1"], "y": ["x_1", "x_0"], "z": [1, "x_0*x_1"]}
    assert slicewise.infer(model) == model


@pytest.mark.parametrize("name", ["batch size", "x:0", "批量", "n + 1", "2*n", "min", "if", "3d", "a\nb"])
def test_odd_dim_names_are_just_names(name):
    model = with_dims(name, "n")
    assert shapes(model)["y"] == ["n", name]
    factors = shapes(model)["z"][1].split("*")
    assert len(set(factors)) == 2 and all(factor.isidentifier() for factor in factors)
    assert slicewise.infer(model) == model


@pytest.mark.parametrize("indices", [[1, 2], [[1], [2]]])
def test_sparse_initializers(indices):
    model = parse("g (float[n, 6] x) => () { y = Reshape (x, target) }")
    values = numpy_helper.from_array(np.array([2, 3]), "target")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.array(indices)), [3])
    model.graph.sparse_initializer.append(sparse)
    inferred = slicewise.infer(model)
    assert shapes(inferred)["y"] == ["n", 2, 3]
    assert list(inferred.graph.sparse_initializer) == [sparse]


# External data

WEIGHTS = np.arange(400, dtype=np.float32).reshape(4, 100)
DATA = WEIGHTS.tobytes() + np.array([0, 10, 10]).tobytes()


def external(folder, location="weights.bin", data=DATA):
    model = parse("g (float[n, 4] x) => () { t = MatMul (x, w)  y = Reshape (t, target) }")
    for name, dtype, dims, offset, length in ("w", 1, [4, 100], 0, 1600), ("target", 7, [3], 1600, 24):
        tensor = model.graph.initializer.add(name=name, data_type=dtype, dims=dims, data_location=TensorProto.EXTERNAL)
        for key, value in {"location": location, "offset": offset, "length": length}.items():
            tensor.external_data.add(key=key, value=str(value))
    if data is not None:
        write(folder / location, data)
    return write(folder / "model.onnx", model)


@pytest.mark.parametrize("location", ["weights.bin", "data/weights.bin"])
@pytest.mark.parametrize("output", ["a/model.onnx", "a/out.onnx", "b/out.onnx", "b/weights.bin", "clash/out.onnx"])
def test_the_output_finds_its_external_data(tmp_path, location, output):
    source = external(tmp_path / "a", location)
    (tmp_path / "b").mkdir()
    other = write(tmp_path / "clash" / location, bytes(len(DATA)))
    listings = []
    for _ in range(2):
        slicewise.infer(source, tmp_path / output)
        listings.append(sorted(tmp_path.rglob("*")))
    model = onnx.load(tmp_path / output, format="protobuf")
    assert shapes(model)["y"] == ["n", 10, 10]
    assert np.array_equal(numpy_helper.to_array(model.graph.initializer[0]), WEIGHTS)
    assert listings[0] == listings[1]
    assert (tmp_path / "a" / location).read_bytes() == DATA
    assert other.read_bytes() == bytes(len(DATA))


def test_the_output_may_not_replace_the_weights(tmp_path):
    assert_refused(run("infer", external(tmp_path), "-o", tmp_path / "weights.bin"), 2, "holds the model's weights")
    assert (tmp_path / "weights.bin").read_bytes() == DATA


@pytest.mark.parametrize("data", [None, b"version https://git-lfs.github.com/spec/v1\n"], ids=["absent", "pointer"])
def test_shapes_come_without_the_weights(tmp_path, data):
    result = run("infer", external(tmp_path, data=data), "-o", tmp_path / "out.onnx")
    found = shapes(onnx.load(tmp_path / "out.onnx", load_external_data=False))
    assert found["t"] == ["n", 100] and len(found["y"]) == 3
    assert b"external data that is not at hand" in result.stdout


def test_external_data_larger_than_memory_is_not_read(tmp_path):
    source = external(tmp_path)
    os.truncate(tmp_path / "weights.bin", 5 << 30)
    assert b"float32[n, 10, 10]" in run("infer", source, "-o", source).stdout


def test_external_data_that_is_cut_short(tmp_path):
    assert_refused(run("infer", external(tmp_path, data=DATA[:-1])), 2, "'weights.bin' does not hold")


@pytest.mark.parametrize("location", ["../outside.bin", "data/../../outside.bin", "{}/outside.bin", "link", "a\0b"])
def test_external_data_stays_in_the_models_folder(tmp_path, location):
    source = external(tmp_path / "a", location.format(tmp_path), None)
    (tmp_path / "a" / "link").symlink_to(write(tmp_path / "outside.bin", DATA))
    assert_refused(run("infer", source), 2, "outside the model's folder")


def test_a_cache_may_link_model_and_data_into_one_store(tmp_path):
    external(tmp_path / "blobs")
    (tmp_path / "snapshot").mkdir()
    for name in "model.onnx", "weights.bin":
        (tmp_path / "snapshot" / name).symlink_to(tmp_path / "blobs" / name)
    assert b"float32[n, 10, 10]" in run("infer", tmp_path / "snapshot" / "model.onnx").stdout


@pytest.mark.parametrize("rows", ["n", "2"])
def test_a_pool_that_drops_a_window_hides_only_sizes_that_onnxruntime_lacks(rows):
    model = parse(f"""g (float[1, 1, {rows}] x) => (y, z) {{ z = Split <axis = 2> (x, "[2]")  r = Relu (x)
        y = MaxPool <kernel_shape = [1], strides = [2], ceil_mode = 1> (r) }}""")
    annotated = slicewise.infer(model).graph
    assert claimed_dims(annotated.value_info[-1].type) == (["1", "1", "2"] if rows == "n" else [1, 1, 2])
    assert claimed_dims(annotated.output[0].type) == [1, 1, 1]
