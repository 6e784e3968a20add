"""Invented patients, and identifiers of many shapes to plant among their measurements."""

import uuid

import numpy as np
import pandas as pd


def patients(n=200, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "weight": rng.normal(78, 14, n).round(3),
            "ferritin": rng.lognormal(4, 1, n).round(3),
            "height": rng.normal(170, 9, n).round(),
            "smoker": rng.choice(["never", "former", "current"], n),
        }
    )
    return table.assign(outcome=(rng.logistic(size=n) < (table["weight"] - 78) / 10).astype(int))


def identifiers(n=200, seed=0):
    """Columns whose names give nothing away."""
    rng = np.random.default_rng(seed)

    def words(count):
        syllables = rng.choice(["ka", "lo", "mir", "tes", "vun", "zo", "pe", "dra", "qui"], (count, 4))
        return np.array(["".join(word).title() for word in syllables])

    def digits(width):
        return rng.choice(9 * 10 ** (width - 1), n, replace=False) + 10 ** (width - 1)

    return pd.DataFrame(
        {
            "a": digits(10),
            "b": digits(7),
            "c": [f"{x // 10**7} {x // 10**4 % 1000:03} {x % 10**4:04}" for x in digits(10)],
            "d": [f"RX{x}" for x in digits(6)],
            "e": rng.choice(words(n // 3), n),
            "f": [f"{first} {last}" for first, last in zip(words(n), words(n), strict=True)],
            "g": [f"{word.lower()}@example.org" for word in words(n)],
            "h": [f"+44 7700 {x}" for x in digits(6)],
            "i": [str(uuid.UUID(bytes=rng.bytes(16))) for _ in range(n)],
            "j": np.where(rng.random(n) < 0.3, np.nan, digits(8)),
            "k": 4_100_000 + rng.choice(n + n // 2, n, replace=False),
            "l": pd.Timestamp("1935-01-01") + pd.to_timedelta(rng.choice(20_000, n, replace=False), "D"),
        }
    )


def visits(table, each=4, seed=0):
    """Several rows a patient, in random order, and whose each is. Only weight moves, and CRP is new."""
    rng = np.random.default_rng(seed)
    person = rng.permutation(np.repeat(np.arange(len(table)), each))
    rows = table.iloc[person].reset_index(drop=True)
    rows["weight"] += rng.normal(0, 1, len(rows))
    return rows.assign(crp=rng.lognormal(1, 1, len(rows)).round(1)), person
