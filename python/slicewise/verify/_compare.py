"""Plans the runs of `verify`, and gathers their verdicts."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import _core
from .._facts import Facts
from ._feeds import LADDER, OTHER_FLOATS, FeedMaker
from ._graphs import ModelFile, seed_alike
from ._items import ItemAxes, find_item_axes
from ._progress import Progress
from ._result import Sizes, Verification, describe
from ._runner import Feeds, Job, Runner, Tolerance, Verdict
from ._samples import Samples, read_samples
from ._sizes import Interface, Shapes, refused_by_second, usual_and_edges

# By the narrowest float in either model. Each leaves room for the rounding of a deep network to add up.
_TOLERANCES = {
    "bfloat16": Tolerance(1e-1, 2**-126),
    "float16": Tolerance(2e-2, 2**-14),
    "float32": Tolerance(1e-4, 2**-126),
    "float64": Tolerance(1e-11, 2**-1022),
}
# For an input of unknown rank, the likeliest first.
_RANKS = (2, 1, 3, 4, 5, 0)
# From this version on, an initializer that is also an input can be fed.
_OVERRIDABLE_IR = 4
# By item, how many runs of the first model make one of the second. A fault may hide at 1, or at an even number.
_RUNS_IN_A_BATCH = (1, 2, 5)


@dataclass
class _Case:
    sizes: Sizes
    shapes: Shapes
    given: Feeds
    # One case of each sample also gets other ranges of values, and other initializers.
    is_thorough: bool = False
    verdicts: list[Verdict] = field(default_factory=list)

    def has_empty_input(self) -> bool:
        return any(0 in shape for shape in self.shapes.values())


def _analyze_first(source: Any, options: _core.Options) -> Interface:
    """Inputs of unknown rank get one at which the model can run."""
    interface = Interface(Facts(_core.analyze(source, options)))
    for index, name in enumerate(interface.unranked):
        known = options.input_shapes
        for rank in _RANKS:
            options.input_shapes = [*known, f"{name}:[{', '.join(f'unranked_{index}_{i}' for i in range(rank))}]"]
            try:
                interface = Interface(Facts(_core.analyze(source, options)))
                break
            except _core.ModelError:
                continue
        else:
            raise _core.InputError(f"input {name!r} has no known rank; give its shape with input_shapes")
    return interface


def _analyze_second(source: Any) -> Interface | None:
    """None for a faulty model, which onnxruntime is left to judge."""
    try:
        return Interface(Facts(_core.analyze(source, _core.Options())))
    except _core.ModelError:
        return None


def _tolerance(dtypes: set[str], relative: float | None) -> Tolerance:
    used = [each for dtype, each in _TOLERANCES.items() if dtype in dtypes or dtype == "float64"]
    default = max(each.relative for each in used)
    return Tolerance(default if relative is None else float(relative), max(each.least_scale for each in used))


def _interface_difference(first: Interface, files: tuple[ModelFile, ModelFile]) -> str | None:
    outputs = [[each.name for each in file.proto.graph.output] for file in files]
    if outputs[0] != outputs[1]:
        return f"the outputs are {outputs[1]}, not {outputs[0]}"
    accepted = {each.name for each in files[1].proto.graph.input}
    for name in first.required:
        if name not in accepted:
            return f"the second model has no input {name!r}"
    for name in first.optional:
        if name not in accepted:
            return f"{name!r} can be overridden only in the first model; give constant_initializers if that is meant"
    return None


def _plan(first: Interface, second: Interface | None, samples: list[Feeds], result: Verification) -> list[_Case]:
    """The cases, smallest first. Limits of the second model that are too far out to run go straight to `result`."""
    cases = []
    for given in samples:
        shapes = {name: value.shape for name, value in given.items() if isinstance(value, np.ndarray)}
        pinned = first.sizes_of(shapes)
        if given and set(first.required) <= set(given):
            cases.append(_Case(pinned, shapes, given, is_thorough=True))
            continue
        points = usual_and_edges(first, pinned)
        for why, point in (refused_by_second(first, second, pinned) if second else {}).items():
            if first.can_afford(point):
                points += [] if point in points else [point]
            elif second and second.undeclared(first.shapes_at(point)):
                result.differences.append((point, f"only the second model {why}"))
            else:
                result.undecided.append(f"the second model {why}, and {describe(point)} is too large to try")
        for point in sorted(points, key=first.element_count):
            cases.append(_Case(point, {**first.shapes_at(point), **shapes}, given, is_thorough=point == points[0]))
    return cases


def _batches_of(case: _Case, axes: ItemAxes) -> list[_Case]:
    given = axes.items_in(case.given)
    return [
        _Case({**case.sizes, axes.symbol: items}, axes.widen(case.shapes, items), case.given, case.is_thorough)
        for items in ([runs * axes.count for runs in _RUNS_IN_A_BATCH] if given is None else [given])
    ]


class _Trials:
    """The runs at one level of the optimiser. Each level gets the same values."""

    def __init__(self, runner: Runner, maker: FeedMaker) -> None:
        self._runner = runner
        self._maker = maker
        self._rung = 0

    def run(self, case: _Case) -> Iterator[Verdict]:
        # The values that last worked come first.
        for rung in [*range(self._rung, len(LADDER)), *range(self._rung)]:
            feeds = self._maker.make(case.shapes, LADDER[rung], case.given)
            is_real = len(feeds) == len(case.given)
            verdict = self._runner.compare(feeds)
            yield verdict
            if verdict.kind != "skipped" or is_real:
                break
        if verdict.kind != "agrees":
            return
        # An empty input says nothing about which values work.
        if not case.has_empty_input():
            self._rung = rung
        if not case.is_thorough:
            return
        for floats in () if is_real else OTHER_FLOATS:
            yield self._runner.compare(self._maker.make(case.shapes, LADDER[rung]._replace(floats=floats), case.given))
        for overrides in self._maker.overrides(case.given):
            kind, why = self._runner.compare(feeds | overrides)
            names = repr(next(iter(overrides))) if len(overrides) == 1 else "the float initializers"
            yield Verdict(kind, f"with {names} overridden, {why}")


def _record(case: _Case, first: Interface, second: Interface | None, result: Verification) -> None:
    why = {verdict.kind: verdict.why for verdict in reversed(case.verdicts)}
    suits_first = why.keys() != {"skipped"} and not first.undeclared(case.shapes)
    if suits_first and second and (limit := second.undeclared(case.shapes)):
        result.differences.append((case.sizes, f"only the second model {limit}"))
    elif "differs" in why:
        result.differences.append((case.sizes, why["differs"]))
    elif "unstable" in why and not result.identical:
        result.undecided.append(f"at {describe(case.sizes)}, {why['unstable']}")
    elif "agrees" in why:
        result.agreed.append(case.sizes)
    else:
        result.skipped.append((case.sizes, why.get("unstable") or why["skipped"]))


def compare_models(
    a: Any,
    b: Any,
    options: _core.Options,
    inputs: Samples | None,
    tolerance: float | None,
    levels: list[str],
    by_item: bool,
    progress: Progress,
) -> Verification:
    progress.show("Reading the models")
    first, second = _analyze_first(a, options), _analyze_second(b)
    files = ModelFile(a, "first"), ModelFile(b, "second")
    if files[0].proto.ir_version < _OVERRIDABLE_IR or options.constant_initializers:
        first.optional = []
    samples = read_samples(inputs, files[0].proto.graph)

    allowed = _tolerance(first.dtypes | (second.dtypes if second else set()), tolerance)
    result = Verification(tolerance=allowed.relative, identical=files[0].is_same_as(files[1]))
    if why := _interface_difference(first, files):
        result.differences.append(({}, why))
        return result

    cases = _plan(first, None if result.identical else second, samples, result)
    item_axes = find_item_axes(first, files[1].proto.graph) if by_item else None
    if item_axes is not None:
        cases = [batch for case in cases for batch in _batches_of(case, item_axes)]
    seed_alike(*files)
    runnables = files[0].runnable(), files[1].runnable()
    refusals = []
    for level in levels:
        where = "" if level == "none" else f"with optimization {level}, "
        progress.show(f"Optimization {level}: loading the models")
        with closing(Runner(Job(*runnables, level, allowed, item_axes))) as runner:
            loaded = runner.load()
            if loaded.kind == "differs":
                result.differences.append(({}, where + loaded.why))
                return result
            if loaded.kind == "skipped":
                refusals.append(where + loaded.why)
                continue
            trials = _Trials(runner, FeedMaker(files[0], first))
            for number, case in enumerate(cases, start=1):
                progress.show(f"Optimization {level}: {number} of {len(cases)}, {describe(case.sizes)}")
                if all(verdict.kind != "differs" for verdict in case.verdicts):
                    case.verdicts += [Verdict(kind, where + why) for kind, why in trials.run(case)]
    if len(refusals) == len(levels):
        raise _core.Error(refusals[0])

    far_limits, result.differences = result.differences, []
    for case in cases:
        _record(case, first, second, result)
    result.differences += far_limits
    filled = [case for case in cases if not case.has_empty_input()]
    if result and not result.identical and filled and not any(case.sizes in result.agreed for case in filled):
        result.undecided.append("the first model ran only on empty inputs; give inputs on which it runs")
    result.skipped += [({}, why) for why in refusals]
    return result
