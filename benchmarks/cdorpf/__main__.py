"""Repeat the comparisons of the CDORPF paper on its cohort, hmp2-biopsy."""

import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks import harness
from benchmarks.cdorpf.comparisons import SECTIONS


def main() -> None:
    arguments = harness.parser(__doc__).parse_args()
    store = harness.Store("cdorpf", arguments.fresh)
    for section in SECTIONS:
        rows = {
            name: store.get(f"{section.__name__}/{name}", measure)
            for name, measure in section(arguments.data)
        }
        table = pd.DataFrame.from_dict(rows, orient="index").round(3).to_string(na_rep="")
        print(f"\n{section.__name__}: {section.__doc__}\n{table}", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
