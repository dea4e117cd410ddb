"""What `verify` returns."""

from __future__ import annotations

from dataclasses import dataclass, field

Sizes = dict[str, int]

# A wrong model tends to differ at every size in the same way.
_LINES_SHOWN = 3


def describe(sizes: Sizes) -> str:
    return ", ".join(f"{name}={size}" for name, size in sizes.items()) or "the fixed shapes"


@dataclass
class Verification:
    """True if the models never differed, nothing is undecided, and they ran at some size or are identical."""

    agreed: list[Sizes] = field(default_factory=list)
    skipped: list[tuple[Sizes, str]] = field(default_factory=list)
    differences: list[tuple[Sizes, str]] = field(default_factory=list)
    undecided: list[str] = field(default_factory=list)
    tolerance: float = 0.0
    identical: bool = False

    def __bool__(self) -> bool:
        return not self.differences and not self.undecided and (bool(self.agreed) or self.identical)

    def __repr__(self) -> str:
        lines = [
            f"Differs at {describe(sizes)}: {why}" if sizes else f"Differs: {why}"
            for sizes, why in self.differences[:_LINES_SHOWN]
        ]
        lines += [f"Undecided: {why}" for why in self.undecided[:_LINES_SHOWN]]
        if not (self.agreed or self.differences or self.undecided):
            lines += [f"Skipped {describe(sizes)}: {why}" for sizes, why in self.skipped[:_LINES_SHOWN]]
            lines.append("The models are identical" if self.identical else "Give inputs on which the first model runs")
        lines.append(f"{len(self.agreed)} sizes agree, {len(self.differences)} differ, {len(self.skipped)} did not run")
        return "\n".join(lines)
