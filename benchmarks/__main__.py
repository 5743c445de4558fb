"""make bench [ARGS="throughput scaling --released COMMAND"]"""

import argparse
import inspect
import time
from pathlib import Path

from benchmarks import (
    checking,
    copying,
    fairness,
    freezing,
    hall,
    idle,
    latency,
    ranks,
    scaling,
    starvation,
    storage,
    throughput,
)
from tests.support.servers import MissingProgram

# A section is given those of the options that its function has parameters for.
SECTIONS = {
    "throughput": throughput.measure,
    "latency": latency.measure,
    "scaling": scaling.measure,
    "freezing": freezing.measure,
    "starvation": starvation.measure,
    "fairness": fairness.measure,
    "idle": idle.measure,
    "storage": storage.measure,
    "copying": copying.measure,
    "ranks": ranks.measure,
    "hall": hall.measure,
    "checking": checking.measure,
}


def _describe(name: str) -> str:
    size = inspect.signature(SECTIONS[name]).parameters.get("size")
    return f"  {name:<11} {SECTIONS[name].__doc__}" + (f" [{size.default:,}]" if size else "")


parser = argparse.ArgumentParser(
    prog="make bench ARGS=",
    description="Measure the service.",
    epilog="\n".join(["sections, with their default sizes:", *map(_describe, SECTIONS)]),
    formatter_class=argparse.RawDescriptionHelpFormatter,
)
parser.add_argument("sections", nargs="*", help="The default is all of them")
parser.add_argument("--size", type=int, help="How much a section does, as listed below")
parser.add_argument(
    "--released",
    metavar="COMMAND",
    help="Another installed camelcards, for throughput and scaling to time beside this one",
)
parser.add_argument(
    "--wrong-answers",
    type=Path,
    metavar="FILE",
    help='Totals for checking to explain: a JSON list of {"file", "part", "wrong"}, beside inputs/',
)
options = parser.parse_args()
if unknown := set(options.sections) - SECTIONS.keys():
    parser.error(f"there is no section {unknown.pop()}")
for name in options.sections or SECTIONS:
    print(f"\n{name}", flush=True)
    wanted, start = inspect.signature(SECTIONS[name]).parameters, time.monotonic()
    try:
        SECTIONS[name](**{k: value for k, value in vars(options).items() if value and k in wanted})
    except MissingProgram as missing:
        parser.exit(1, f"This {missing}\n")
    print(f"  ({time.monotonic() - start:.0f} s)")
