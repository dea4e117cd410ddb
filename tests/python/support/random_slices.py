"""Random arrays and NumPy keys, for the copy tests and benchmark."""

import math

import numpy as np

COMMON_DTYPES = ["uint8", "uint8", "int16", "float16", "float32", "float32", "int64", "float64", "complex128"]
ODD_DTYPES = ["bool", "S3", "U5", "V7", "V40", "V200", ">i4", "datetime64[s]", "longdouble", "u1,<f4", "V0"]


def random_shape(rng, elements):
    """About this many elements, with the short axes that channels and coordinates have."""
    rank = rng.randint(1, 5)
    short = [rng.choice([1, 2, 2, 3, 3, 4, 5, 8]) if rng.random() < 0.4 else None for _ in range(rank)]
    weights = [rng.uniform(0.3, 1) if size is None else 0 for size in short]
    room = max(elements / math.prod(size or 1 for size in short), 1)
    return [size or max(round(room ** (weight / sum(weights))), 1) for size, weight in zip(short, weights, strict=True)]


def random_range(rng, size):
    step = rng.choice([1, 1, 1, 1, 2, 2, 3, 4, 7, -1, -1, -2, -3])
    ends = sorted(rng.randint(0, size) for _ in range(2))[:: 1 if step > 0 else -1]
    start, stop = (rng.choice([None, None, end, end - size or None]) for end in ends)
    return slice(start, stop, step)


def random_key(rng, shape):
    key = []
    for size in shape:
        roll = rng.random()
        if roll < 0.1 and size:
            key.append(rng.randrange(-size, size))
        else:
            key.append(slice(None) if roll < 0.45 else random_range(rng, size))
    if rng.random() < 0.2:
        first = rng.randint(0, len(key))
        key[first : rng.randint(first, len(key))] = [...]
    if rng.random() < 0.1:
        key.insert(rng.randint(0, len(key)), None)
    return tuple(key)


def view_of(array, key):
    """An array even where the key picks one element."""
    return array[key if ... in key else (*key, ...)]


def random_array(rng, shape, dtype, layouts=True):
    """The array and the bytes that hold it. With `layouts`, it may be transposed, strided, reversed or unaligned."""
    dtype, shape = np.dtype(dtype), list(shape)
    order, steps, offset = list(range(len(shape))), [1] * len(shape), 0
    if layouts and rng.random() < 0.5:
        steps = [rng.choice([1, 1, 1, -1, 2]) for _ in shape]
        offset = rng.choice([0, 0, 1, 3])
        if rng.random() < 0.5:
            rng.shuffle(order)
    stored = [shape[axis] * abs(steps[axis]) for axis in order]
    noise = np.random.default_rng(rng.getrandbits(32))
    memory = np.frombuffer(bytearray(noise.bytes(offset + math.prod(stored) * dtype.itemsize + 1)), np.uint8)
    array = np.ndarray(stored, dtype, memory, offset).transpose(np.argsort(order))
    return array[(*(slice(None, None, step) for step in steps), ...)], memory
