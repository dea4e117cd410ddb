"""Seeded random graphs with symbolic inputs. Each grows beside a concrete example, so it runs at some size."""

import json
import random

import oracle

from . import (
    control_flow,
    convolution,
    elementwise,
    generating,
    image,
    indexing,
    integers,
    matrix,
    reducing,
    redundant,
    reshaping,
    slicing,
    value_dependent,
)
from .builder import Builder

# A step adds nodes to a builder and gives the float tensors that it made. Each family lists its steps with their
# weights. The order decides which graph a seed gives.
FAMILIES = (
    slicing,
    reshaping,
    generating,
    elementwise,
    redundant,
    reducing,
    convolution,
    image,
    matrix,
    indexing,
    value_dependent,
    control_flow,
    integers,
)
STEPS = {step: weight for family in FAMILIES for step, weight in family.STEPS.items()}


def random_graph(seed):
    """A model of 3 to 14 steps that runs at example_sizes(model), on oracle.feeds with the default seed."""

    def attempt(number):
        builder = Builder(f"{seed}/{number}", STEPS)
        for _ in range(builder.randint(3, 14)):
            builder.grow()
        return builder.finish()

    # Growing runs onnxruntime, which can crash.
    for number in range(10):
        [model] = oracle.guarded(attempt, [number])
        if not isinstance(model, oracle.Failed):
            return model
    raise model


def example_sizes(model):
    return json.loads(model.metadata_props[0].value)


def points_near_example(model, seed):
    """Sizes at which the model has a fair chance to run, the example first."""
    generator, example = random.Random(seed), example_sizes(model)
    # Symbols that are equal in the example often must be, so change them together as well as alone.
    groups = [[symbol for symbol in example if example[symbol] == size] for size in sorted(set(example.values()))]
    points = [example] + [dict.fromkeys(example, size) for size in (0, 1, 2, 6)]
    for group in groups + [[symbol] for symbol in example if [symbol] not in groups]:
        points += [example | dict.fromkeys(group, size) for size in (0, 1, generator.choice(oracle.SIZES[2:]))]
    for _ in range(8):
        sizes = generator.choices(oracle.SIZES[:10], k=len(groups))
        points.append({symbol: size for group, size in zip(groups, sizes, strict=True) for symbol in group})
    return points
