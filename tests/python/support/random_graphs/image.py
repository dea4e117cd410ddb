"""Steps that resize or rearrange an image."""

import numpy as np


def resize(g):
    x = g.pick(1, 4)
    rank = g.rank(x)
    axes = g.maybe(g.axes(rank, most=2)) if g.opset >= 18 else None
    kept, count = (0, len(axes)) if axes else (max(rank - 2, 0), min(rank, 2))
    absent = np.zeros(0) if g.opset < 13 else None
    attributes = {"axes": axes, "mode": g.choice([None, "nearest", "linear"])}
    if g.chance():
        scales = [1.0] * kept + g.choices([0.5, 1.0, 2.0, 2.0, 1.5, 0.7, 1 / 3, 3.0], k=count)
        return g.add("Resize", x, absent, scales, **attributes)
    sizes = [g.dim(x, axis) for axis in range(kept)] + [g.size_or(g.randint(1, 6), 0.5) for _ in range(count)]
    policy = g.maybe(g.choice(["not_larger", "not_smaller"]), 0.3) if axes else None
    return g.add("Resize", x, absent, absent, g.vector(sizes), keep_aspect_ratio_policy=policy, **attributes)


def move_blocks(g):
    return g.add(g.choice(["SpaceToDepth", "DepthToSpace"]), g.pick(4, 4), blocksize=g.choice([1, 2, 2, 2]))


STEPS = {resize: 3, move_blocks: 1}
