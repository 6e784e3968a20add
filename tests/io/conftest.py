import numpy as np
import pandas as pd
import pytest

GENERA = ["Blautia", "Dorea", "Roseburia", "Bacteroides", "Prevotella", "Alistipes"]


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def lineages():
    upper = ["p__Firmicutes;c__Clostridia;o__Clostridiales;f__Lachnospiraceae"] * 3
    upper += ["p__Bacteroidetes;c__Bacteroidia;o__Bacteroidales;f__Bacteroidaceae"] * 3
    return [
        f"k__Bacteria;{above};g__{genus};s__{genus}_{epithet}"
        for above, genus in zip(upper, GENERA, strict=True)
        for epithet in ("alba", "nigra")
    ]


@pytest.fixture
def counts(lineages):
    """Twelve species in rows and twenty samples in columns."""
    random = np.random.default_rng(0)
    values = random.poisson(200, (12, 20)) * random.integers(0, 4, (12, 20))
    return pd.DataFrame(values, lineages, ["007", "2538.1000100", *(f"S-{i}" for i in range(18))])


@pytest.fixture
def metadata(counts):
    return pd.DataFrame(
        {
            "sample_id": counts.columns,
            "subject": [f"P{i // 2}" for i in range(20)],
            "label": ["case", "case", "control", "control"] * 5,
            "age": [31.5 + 7 * i % 40 for i in range(20)],
        }
    )


@pytest.fixture
def clinic():
    random = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "age": random.integers(30, 80, 40),
            "crp": random.gamma(2, 3, 40).round(1),
            "sex": random.choice(["female", "male"], 40),
            "outcome": ["yes", "no"] * 20,
        }
    )
