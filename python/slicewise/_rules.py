"""Python functions as shape rules."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ._core import Dim

Dims = tuple[int | Dim, ...]


@dataclass(frozen=True)
class Input:
    dtype: str
    shape: Dims | None
    values: Dims | None


@dataclass
class Call:
    """What a rule sees of one node. An input that the node leaves out is None."""

    inputs: list[Input | None]
    attributes: dict[str, Any]
    output_count: int
    conditions: list[str] = field(default_factory=list)

    def require(self, condition: str) -> None:
        """States a precondition in dim text, such as f"({height}) % 2 == 0"."""
        self.conditions.append(condition)


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


def _is_shape(value: Any) -> bool:
    return value is None or (_is_list(value) and not any(map(_is_list, value)))


def _outputs(answer: Any) -> list[tuple[str, Any]]:
    """From a shape, a (dtype, shape) pair, or a list of either."""
    if _is_shape(answer):
        return [("", answer)]
    if not isinstance(answer, list | tuple):
        raise TypeError(f"a rule gives a shape, a (dtype, shape) pair or a list of them, not {answer!r}")
    if len(answer) == 2 and isinstance(answer[0], str):
        return [(answer[0], answer[1])]
    return [output for each in answer for output in _outputs(each)]


def adapt(rule: Callable[[Call], Any]) -> Callable[..., Any]:
    def run(inputs: list[Any], attributes: dict[str, Any], output_count: int) -> Any:
        call = Call([each and Input(*each) for each in inputs], attributes, output_count)
        # A rule is spared the case that it would always forget.
        if any(each is not None and each.shape is None for each in call.inputs):
            return [], []
        return _outputs(rule(call)), call.conditions

    return run
