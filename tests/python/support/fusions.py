"""A graph for each way in which a fusion applies."""

import collections

import oracle

Fusion = collections.namedtuple("Fusion", "rewrite left inputs nodes opset", defaults=[18])

IMAGE = "float[n, 4, 6, 8] x"
TOKENS = "float[n, m, 8] x"
FIXED_TOKENS = "float[2, 3, 8] x"
HEADS = "float[2, 4, 3, 8] q, float[2, 4, 5, 8] k, float[2, 4, 5, 8] v"
CONV = 'c = Conv <pads = [1, 1, 1, 1]> (x, "noise(1, 4, 4, 3, 3)", "noise(2, 4)")  '
STATISTICS = '"noise(3, 4)", "noise(4, 4)", "noise(5, 4)", "noise(6, 4) + 2"'
SCORES = 't = Transpose <perm = [0, 1, 3, 2]> (k)  p = MatMul (q, t)  s = Div (p, "2.5")  '
WEIGH = "w = Softmax <axis = -1> (m)  y = MatMul (w, v)"
VARIANCE = 'p = Pow (d, "2.0")  v = ReduceMean (p, "[-1]")  e = Add (v, "1e-5")  r = Sqrt (e)  '
TO_LAST, TO_FIRST = "Transpose <perm = [0, 2, 3, 1]>", "Transpose <perm = [0, 3, 1, 2]>"
SWAP = "Transpose <perm = [0, 2, 1, 3]>"


def projections(target):
    return "  ".join(
        f'{p}1 = MatMul (x, "noise({i}, 8, 8)")  {p}2 = Add ({p}1, "noise({i}, 8)")  '
        f'{p}3 = Reshape ({p}2, "{target}")  {p} = {SWAP} ({p}3)  '
        for i, p in enumerate("qkv")
    )


def repeated(name):
    return (
        f'{name}1 = Unsqueeze ({name}0, "[2]")  {name}2 = Expand ({name}1, "[2, 2, 2, 5, 8]")  '
        f'{name} = Reshape ({name}2, "[2, 4, 5, 8]")  '
    )


def rotation(cos, sin):
    return f"""a, b = Split <axis = 3> (x, "[4, 4]")  g = Neg (b)  r = Concat <axis = -1> (g, a)
        p = Mul (x, {cos})  q = Mul (r, {sin})  y = Add (p, q)"""


# `left` lists the operators that remain.
FUSIONS = [
    Fusion("block-move", "SpaceToDepth", IMAGE, """a = Reshape (x, "[0, 4, 3, 2, 4, 2]")
        b = Transpose <perm = [0, 3, 5, 1, 2, 4]> (a)  y = Reshape (b, "[0, 16, 3, 4]")"""),
    Fusion("block-move", "DepthToSpace", "float[2, 8, 3, 5] x", """a = Reshape (x, "[2, 2, 2, 2, 3, 5]")
        b = Transpose <perm = [0, 1, 4, 2, 5, 3]> (a)  y = Reshape (b, "[2, 2, 6, 10]")"""),
    Fusion("view-chain", "Transpose Reshape", "float[2, 3, 4, 5] x", """a = Transpose <perm = [0, 2, 3, 1]> (x)
        b = Reshape (a, "[2, 20, 3]")  c = Transpose <perm = [1, 0, 2]> (b)  y = Reshape (c, "[20, 6]")"""),
    Fusion("repeat-as-gather", "Gather", "float[2, 2, 5, 8] k0", repeated("k")),
    Fusion("before-split", "Reshape Split", FIXED_TOKENS, """a, b = Split <axis = 2> (x, "[4, 4]")
        y = Reshape (a, "[2, 3, 2, 2]")  z = Reshape (b, "[2, 3, 2, 2]")"""),
    Fusion("before-split", "Transpose Split", "float[n, 3, 4, 2] x",
        f'a, b = Split <axis = 2> (x, "[1, 3]")  y = {SWAP} (a)  z = {SWAP} (b)'),
    Fusion("unstack", "Reshape Split", "float[3, 2, 4] x", 'a = Gather (x, "0")  b = Gather (x, "1")  c = Gather (x, "2")'),
    Fusion("integer-reciprocal", "Max Div Mul", "int64[n] x", 'm = Max (x, "1")  q = Div ("1", m)  y = Mul (q, "2")'),
    Fusion("clip-chain", "Clip", TOKENS, 'a = Relu (x)  y = Clip (a, "-1.0", "1.5")'),
    Fusion("pad-into-layer", "Conv", IMAGE,
        'p = Pad (x, "[0, 0, 0, 1, 0, 0, 1, 2]")  y = Conv <strides = [2, 2]> (p, "noise(1, 2, 4, 3, 3)")'),
    Fusion("pad-into-layer", "AveragePool", IMAGE,
        'p = Pad (x, "[0, 0, 1, 1, 0, 0, 1, 1]")  y = AveragePool <kernel_shape = [3, 3]> (p)'),
    Fusion("pad-into-layer", "Relu MaxPool", IMAGE,
        'r = Relu (x)  p = Pad (r, "[0, 0, 1, 1, 0, 0, 1, 1]")  y = MaxPool <kernel_shape = [3, 3]> (p)'),
    Fusion("division", "Exp Div", TOKENS, "e = Exp (x)  r = Reciprocal (e)  y = Mul (x, r)"),
    Fusion("gelu", "Gelu", TOKENS,
        'a = Div (x, "2**0.5")  b = Erf (a)  c = Add (b, "1.0")  d = Mul (x, c)  y = Mul (d, "0.5")', 20),
    Fusion("gelu", "Gelu", TOKENS, """h = Mul (x, "0.5")  a = Pow (x, "3.0")  b = Mul (a, "0.044715")  c = Add (x, b)
        d = Mul (c, "(2/np.pi)**0.5")  e = Tanh (d)  f = Add (e, "1.0")  y = Mul (h, f)""", 20),
    Fusion("hard-sigmoid", "HardSigmoid", TOKENS, 'a = Add (x, "3.0")  b = Clip (a, "0.0", "6.0")  y = Div (b, "6.0")'),
    Fusion("hard-swish", "HardSwish", TOKENS,
        'a = Add (x, "3.0")  b = Clip (a, "0.0", "6.0")  c = Mul (x, b)  y = Div (c, "6.0")'),
    Fusion("mish", "Mish", TOKENS, "a = Softplus (x)  b = Tanh (a)  y = Mul (x, b)"),
    Fusion("swish", "Swish", TOKENS, 'a = Mul (x, "1.702")  b = Sigmoid (a)  y = Mul (x, b)', 24),
    Fusion("prelu", "PRelu", TOKENS,
        'p = Relu (x)  g = Neg (x)  r = Relu (g)  s = Mul ("noise(1, 8)", r)  y = Add (p, s)'),
    Fusion("layer-normalization", "LayerNormalization", TOKENS, 'u = ReduceMean (x, "[-1]")  d = Sub (x, u)  ' + VARIANCE
        + 'z = Div (d, r)  g = Mul (z, "noise(1, 8)")  y = Add (g, "noise(2, 8)")'),
    Fusion("rms-normalization", "RMSNormalization", "float[n, m, 8] d",
        VARIANCE + 'i = Div ("1.0", r)  z = Mul (d, i)  y = Mul ("noise(1, 8)", z)', 23),
    Fusion("group-normalization", "GroupNormalization", "float[2, 4, 6, 8] x", """a = Reshape (x, "[0, 2, -1]")
        b = InstanceNormalization (a, "noise(1, 2)", "noise(2, 2)")  c = Reshape (b, "[2, 4, 6, 8]")
        d = Mul (c, "noise(3, 4, 1, 1)")  y = Add (d, "noise(4, 4, 1, 1)")""", 21),
    Fusion("rotary-embedding", "RotaryEmbedding", "float[1, 2, 3, 8] x",
        rotation('"np.tile(noise(1, 1, 1, 3, 4), 2)"', '"np.tile(noise(2, 1, 1, 3, 4), 2)"'), 23),
    Fusion("partial-rotation", "RotaryEmbedding", "float[1, 2, 3, 8] x", """a, b = Split <axis = 3> (x, "[4, 4]")
        r = RotaryEmbedding (a, "noise(1, 1, 3, 2)", "noise(2, 1, 3, 2)")  y = Concat <axis = -1> (r, b)""", 23),
    Fusion("attention", "Attention", HEADS, SCORES + WEIGH.replace("(m)", "(s)"), 23),
    Fusion("attention", "Greater Where Attention", HEADS + ", float[2, 1, 3, 5] g",
        'c = Greater (g, "1.0")  f = Where (c, "0.0", "-1e4")  ' + SCORES + "m = Add (s, f)  " + WEIGH, 23),
    # Some rows are masked all along.
    Fusion("attention", "Greater Where Attention", HEADS + ", float[2, 1, 3, 5] g",
        'c = Greater (g, "1.0")  ' + SCORES + 'm = Where (c, s, "np.finfo(float32).min")  ' + WEIGH, 24),
    Fusion("attention", "Greater Where ReduceMax Mul Add Expand Attention", HEADS + ", float[2, 1, 1, 5] g",
        'c = Greater (g, "1.0")  ' + SCORES + 'm = Where (c, s, "-np.inf")  ' + WEIGH, 24),
    Fusion("grouped-heads", "Attention", "float[2, 4, 3, 8] q, float[2, 2, 5, 8] k0, float[2, 2, 5, 8] v0",
        repeated("k") + repeated("v") + "y = Attention (q, k, v)", 23),
    Fusion("attention-cache", "Attention", HEADS + ", float[2, 4, past, 8] a, float[2, 4, past, 8] b",
        "keys = Concat <axis = 2> (a, k)  values = Concat <axis = 2> (b, v)  y = Attention (q, keys, values)", 23),
    Fusion("head-views", "MatMul Add Split Attention", FIXED_TOKENS, projections([2, 3, 2, 4]) + SCORES
        + f'w = Softmax <axis = 3> (s)  o = MatMul (w, v)  j = {SWAP} (o)  y = Reshape (j, "[2, 3, 8]")', 23),
    Fusion("head-views", "Split Attention", "float[2, 3, 24] x", f"""a = Reshape (x, "[2, 3, 3, 2, 4]")
        p = Transpose <perm = [2, 0, 3, 1, 4]> (a)  q = Gather (p, "0")  k = Gather (p, "1")  v = Gather (p, "2")
        o = Attention (q, k, v)  j = {SWAP} (o)  y = Reshape (j, "[2, 3, 8]")""", 23),
    Fusion("scale-into-producer", "Conv", IMAGE, CONV + f"y = BatchNormalization (c, {STATISTICS})"),
    Fusion("scale-into-producer", "ConvTranspose", IMAGE,
        f'c = ConvTranspose <group = 2> (x, "noise(1, 4, 2, 2, 2)")  y = BatchNormalization (c, {STATISTICS})'),
    Fusion("scale-into-producer", "Conv Relu", IMAGE, CONV + 'r = Relu (c)  y = Mul (r, "noise(3, 4, 1, 1) + 2")'),
    Fusion("scale-into-producer", "Gemm", "float[n, 8] x",
        'g = Gemm <transB = 1> (x, "noise(1, 4, 8)")  s = Sub ("noise(2, 4)", g)  y = Div (s, "3.0")'),
    Fusion("scale-into-producer", "MatMul Reshape Transpose", "float[n, 3, 8] x",
        f'a = MatMul (x, "noise(1, 8, 8)")  b = Reshape (a, "[0, 0, 2, 4]")  c = {SWAP} (b)  y = Mul (c, "noise(2, 2, 1, 4)")'),
    Fusion("scale-into-producer", "Mul Add", TOKENS,
        'a = Mul (x, "1.5")  b = Add (a, "noise(1, 8)")  c = Div (b, "3.0")  y = Sub (c, "0.25")'),
    Fusion("scale-into-producer", "MatMul Split Add", TOKENS,
        'p = MatMul (x, "noise(1, 8, 8)")  a, b = Split <axis = 2> (p, "[4, 4]")  c = Mul (a, "1.5")  y = Add (c, b)'),
    Fusion("scale-into-producer", "Conv Mul", IMAGE, CONV + 'a = Add (c, "0.0")  y = Mul (a, c)'),
    Fusion("scale-into-readers", "Conv", IMAGE,
        f'b = BatchNormalization (x, {STATISTICS})  y = Conv <group = 2> (b, "noise(1, 6, 2, 3, 3)")'),
    Fusion("scale-into-readers", "MatMul Add MatMul", TOKENS, """g = Mul (x, "noise(1, 8)")
        p = MatMul (g, "noise(2, 8, 4)")  y = Add (p, "noise(3, 4)")  z = MatMul (g, "noise(4, 8, 5)")"""),
    Fusion("scale-into-other-factor", "MatMul Transpose MatMul", TOKENS,
        'k = MatMul (x, "noise(1, 8, 8)")  t = Transpose <perm = [0, 2, 1]> (k)  q = Mul (x, "0.3")  y = MatMul (q, t)'),
    Fusion("signs-into-table", "Split Mul Concat Mul Add", "float[n, 2, 3, 8] x",
        rotation('"noise(1, 3, 8)"', '"noise(2, 3, 8)"')),
    Fusion("channel-affine", "BatchNormalization", IMAGE,
        'a = Sub (x, "noise(1, 4, 1, 1)")  y = Div (a, "noise(2, 4, 1, 1) + 2")'),
    Fusion("sibling-products", "MatMul Add Reshape Transpose Split", "float[n, 3, 8] x", projections([0, 0, 2, 4])),
    Fusion("gemm", "Gemm", "float[n, 8] x", 'p = MatMul (x, "noise(1, 8, 4)")  y = Add ("noise(2, 4)", p)'),
    Fusion("transposed-factors", "Gemm", "float[n, 8] x, float[m, 8] w", "t = Transpose (w)  y = MatMul (x, t)"),
    Fusion("slice-upstream", "Slice MatMul Add Relu Gather", TOKENS, """p = MatMul (x, "noise(1, 8, 4)")  b = Add (p, "noise(2, 4)")
        r = Relu (b)  y = Gather <axis = 1> (r, "0")"""),
    Fusion("transposed-region", "Conv Pad Relu Concat Mul ReduceMax Conv", IMAGE, CONV + f"""a = {TO_LAST} (c)
        p = Pad <mode = "edge"> (a, "[0, 1, 0, 0, 0, 0, 2, 0]")  r = Relu (p)  j = Concat <axis = 3> (p, r)
        g = Mul (j, j)  u = ReduceMax (g, "[1]")  b = {TO_FIRST} (u)  y = Conv (b, "noise(3, 2, 8, 1, 1)")"""),
    Fusion("matrix-region", "Reshape Gemm Relu Gemm Tanh Gemm Reshape", FIXED_TOKENS, """
        a = MatMul (x, "noise(1, 8, 6)")  b = Add (a, "noise(2, 6)")  c = Relu (b)
        d = MatMul (c, "noise(3, 6, 5)")  e = Add (d, "noise(4, 5)")  f = Tanh (e)
        g = MatMul (f, "noise(5, 5, 4)")  y = Add (g, "noise(6, 4)")"""),
]  # fmt: skip


def model_of(fusion):
    return oracle.parse(f"g ({fusion.inputs}) => () {{ {fusion.nodes} }}", fusion.opset)
