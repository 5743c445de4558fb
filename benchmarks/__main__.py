"""make bench [ARGS="library throughput --peer COMMAND"]"""

import argparse
from pathlib import Path

from benchmarks import (
    checking,
    cpu_shares,
    crowds,
    fairness,
    finding,
    growth,
    hall,
    large_inputs,
    library,
    migration,
    ranks,
    reading,
    release,
    throughput,
    viewers,
    webhooks,
)
from tests.support.servers import MissingProgram

parser = argparse.ArgumentParser(prog="make bench ARGS=", description="Measure the service.")
parser.add_argument(
    "--peer",
    metavar="COMMAND",
    help="Another solver. Given files, it prints for each: part1 part2 seconds",
)
parser.add_argument(
    "--wrong-answers",
    type=Path,
    metavar="FILE",
    help='Totals to explain: a JSON list of {"file", "part", "wrong"}, beside inputs/',
)
parser.add_argument(
    "--released",
    metavar="COMMAND",
    help="Another installed camelcards, for rates, storage and fairness to time beside this one",
)

sections = {
    "library": lambda: library.measure(options.peer),
    "checking": lambda: checking.measure(options.wrong_answers),
    "throughput": throughput.measure,
    "keys": throughput.measure_keys,
    "latency": throughput.measure_latency,
    "rates": lambda: release.measure_rates(options.released),
    "storage": lambda: release.measure_storage(options.released),
    "fairness": lambda: fairness.measure(options.released),
    "migration": migration.measure,
    "growth": growth.measure,
    "cpu": cpu_shares.measure,
    "ranks": ranks.measure,
    "reading": reading.measure,
    "finding": finding.measure_pages,
    "exports": finding.measure_exports,
    "hall": hall.measure,
    "large": large_inputs.measure,
    "webhooks": webhooks.measure,
    "viewers": viewers.measure,
    "crowds": crowds.measure,
}
parser.add_argument("sections", nargs="*", help=" ".join(sections))
options = parser.parse_args()
if unknown := set(options.sections) - sections.keys():
    parser.error(f"there is no section {unknown.pop()}")
beside_a_release = {"rates", "storage"}
if not options.released and beside_a_release & set(options.sections):
    parser.error("rates and storage need --released")
for name in options.sections or [
    s for s in sections if options.released or s not in beside_a_release
]:
    print(f"\n{name}")
    try:
        sections[name]()
    except MissingProgram as missing:
        parser.exit(1, f"This {missing}\n")
