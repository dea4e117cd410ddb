"""A longer search of random graphs, for a wrong dim or a changed result."""

import argparse
import collections
import sys

import batched_items
import changed_results
import onnx
import oracle
import wrong_dims
import wrong_parts
from files import rewrite_names
from near_misses import near_miss
from random_graphs import random_graph
from random_layers import random_layers


def examine_random_graph(seed):
    model = random_graph(seed)
    shapes = wrong_dims.examine(seed, model)
    mistake, counts = changed_results.examine(seed, model)
    return shapes.mistake or mistake, shapes.counts | counts, shapes.operators


def examine_near_miss(seed):
    return *changed_results.examine_near_miss(seed), set()


def examine_batch(seed):
    return *batched_items.examine(seed), set()


def examine_parts(seed):
    return *wrong_parts.examine(seed), set()


def examine_layers(seed):
    model = random_layers(seed)
    mistake, counts = wrong_parts.examine(seed, model)
    return mistake or changed_results.examine(seed, model)[0], counts, set()


def describe_shapes_and_nodes(totals, operators):
    return (
        f"{totals['points']} points ran, {len(operators)} operators, "
        f"{totals['exact'] / max(totals['tensors'], 1):.1%} of {totals['tensors']} tensors exact, "
        f"{totals['before']} -> {totals['after']} nodes"
    )


def describe_outcomes(totals, _):
    return ", ".join(f"{count} {outcome}" for outcome, count in sorted(totals.items()) if outcome != "failures")


def search(examine, seeds, describe=describe_shapes_and_nodes):
    def examine_quickly(seed):
        """Forking for each run takes most of the time, and few graphs crash onnxruntime."""
        oracle.guarded = oracle.in_this_process
        return examine(seed)

    rewrite_names()  # cached before the forks
    totals, operators = collections.Counter(), set()
    # Isolated, so that the search outlives a crash or a hang in slicewise.
    for seed, outcome in zip(seeds, oracle.isolated(examine_quickly, seeds, seconds=20), strict=True):
        if isinstance(outcome, oracle.Failed):
            [outcome] = oracle.isolated(examine, [seed], seconds=120)
        mistake, counts, used = (str(outcome), {}, set()) if isinstance(outcome, oracle.Failed) else outcome
        if mistake:
            print(f"seed {seed}: {mistake.strip()}", flush=True)
        totals.update(counts, failures=int(bool(mistake)))
        operators |= used
    print(f"{len(seeds)} graphs, {totals['failures']} failures, {describe(totals, operators)}")
    return totals["failures"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", type=int, nargs="*", help="try only these")
    parser.add_argument("--count", type=int, default=1000, help="how many graphs to try")
    parser.add_argument("--seed", type=int, default=0, help="the seed of the first graph")
    parser.add_argument("--show", type=int, metavar="SEED", help="print one graph and stop")
    parser.add_argument("--near-misses", action="store_true", help="try graphs that a fusion almost applies to")
    parser.add_argument("--batches", action="store_true", help="fix a batch in each graph, and free it again")
    parser.add_argument("--parts", action="store_true", help="extract slices of tensors, with random keys")
    parser.add_argument("--layers", action="store_true", help="the same for stacks of layers, and simplify them")
    arguments = parser.parse_args()
    make, examine = (near_miss, examine_near_miss) if arguments.near_misses else (random_graph, examine_random_graph)
    describe = describe_shapes_and_nodes
    if arguments.batches:
        make, examine, describe = lambda seed: batched_items.random_case(seed).model, examine_batch, describe_outcomes
    if arguments.parts:
        examine, describe = examine_parts, describe_outcomes
    if arguments.layers:
        make, examine, describe = random_layers, examine_layers, describe_outcomes
    if arguments.show is not None:
        print(onnx.printer.to_text(make(arguments.show)))
    elif search(examine, arguments.seeds or range(arguments.seed, arguments.seed + arguments.count), describe):
        sys.exit(1)


if __name__ == "__main__":
    main()
