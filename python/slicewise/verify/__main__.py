"""The command line of `verify`."""

import argparse
import signal
import sys

from .._core import Error
from . import verify
from ._runner import LEVELS


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m slicewise.verify",
        description="Runs two models in onnxruntime at several sizes, and compares their outputs.",
        argument_default=argparse.SUPPRESS,
    )
    add = parser.add_argument
    add("a", metavar="ORIGINAL")
    add("b", metavar="SIMPLIFIED")
    add("--inputs", action="append", metavar="FILE.npz", help="real values for some or all inputs")
    add("--tolerance", type=float, help="the error allowed in an element, relative to its scale")
    add("--optimization", action="append", choices=LEVELS, help="of onnxruntime; by default both none and all")
    add("--by-item", action="store_true", help="compare each item of the second model's batch with the first")
    add("--set", action="append", metavar="DIM=SIZE", help="fix a dim")
    add("--input-shape", action="append", dest="input_shapes", metavar="NAME:DIMS", help="give an input's shape")
    add("--assume", action="append", metavar="CONDITION", help="try only sizes that meet it")
    add("--non-empty", action="store_true", help="try no input dim at 0")
    add("--may-be-empty", action="append", metavar="DIM", help="except this one")
    add("--constant-initializers", action="store_true", help="do not override initializers that are also inputs")
    return parser


def main() -> int:
    try:
        result = verify(**vars(_parser().parse_args()))
    except Error as error:
        print(f"slicewise.verify: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    print(result)
    return 0 if result else 1


if __name__ == "__main__":
    sys.exit(main())
