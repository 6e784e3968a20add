"""Accuracy from patient records: NAFLD, PhysioNet 2012, HMP2, and simulated records of known risk."""

from importlib import import_module

from benchmarks import harness

PARTS = ("nafld", "physionet", "hmp2", "known_risk")


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--part", choices=PARTS, action="append", help="all of them by default")
    arguments = parser.parse_args()
    store = harness.Store("records", arguments.fresh)
    for part in arguments.part or PARTS:
        for name, measure in import_module(f"benchmarks.records.{part}").measurements(arguments.data).items():
            print(f"{part}: {name}", store.get(f"{part}: {name}", measure), flush=True)


main()
