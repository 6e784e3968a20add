import numpy as np
import pandas as pd

import phenocast


def test_validate_knows_a_label_in_any_spelling_that_train_would_merge():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"x": rng.normal(size=60) + np.arange(60) % 2, "Dx status": ["control", "case"] * 30}
    )
    model = phenocast.train(table, target="Dx status", recipe="ridge", repeats=1, jobs=1).model
    respelt = pd.DataFrame({"x": rng.normal(size=60), "dx_status": ["CONTROL", "Case."] * 30})
    assert phenocast.validate(model, respelt).predictions["truth"].tolist() == [0, 1] * 30
