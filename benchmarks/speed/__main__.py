"""Time phenocast beside its peers, and print the table of docs/benchmarks.md. Run it on an idle machine."""

import os
import pkgutil
import time
from importlib import import_module

from benchmarks import harness, speed

# Before NumPy loads: every side gets one thread unless a comparison asks for more.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
TOPICS = [module.name for module in pkgutil.iter_modules(speed.__path__) if not module.name.startswith("_")]


def measure(comparison: harness.Comparison) -> dict:
    peers = {name: harness.seconds(peer) for name, peer in comparison.peers.items()}
    ours = harness.seconds(comparison.ours)
    return {"ours": ours, "peers": peers, "target": comparison.target, "note": comparison.note}


def row(name: str, result: dict) -> str:
    if not result["peers"]:
        return f"| {name} | {result['ours']:.3g} | | | | {result['note']} |"
    peer = min(result["peers"], key=result["peers"].get)
    ratio = result["peers"][peer] / result["ours"]
    verdict = f"{result['target']:g}x" + ("" if ratio >= result["target"] else ", missed")
    fastest = f"{peer} {result['peers'][peer]:.3g}"
    return f"| {name} | {result['ours']:.3g} | {fastest} | **{ratio:.1f}x** | {verdict} | {result['note']} |"


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--topics", nargs="+", choices=TOPICS, default=TOPICS)
    parser.add_argument("--minutes", type=float, default=12, help="start no topic after this long")
    arguments = parser.parse_args()
    store, began = harness.Store("speed", arguments.fresh), time.monotonic()
    print("| Work | phenocast (s) | Fastest peer (s) | Ratio | Goal | Note |\n|---|---|---|---|---|---|")
    for topic in arguments.topics:
        if time.monotonic() - began > 60 * arguments.minutes:
            print(f"Stopped before {topic}. Run again to go on.")
            break

        def measure_topic(topic: str = topic) -> dict:
            comparisons = import_module(f"{speed.__name__}.{topic}").comparisons(arguments.data)
            return {comparison.name: measure(comparison) for comparison in comparisons}

        for name, result in store.get(topic, measure_topic).items():
            print(row(name, result), flush=True)


main()
