"""Writes smote_reference.json: the percentiles of the rows that imbalanced-learn 0.14.2 adds.

Run in an environment that has it: python -m tests.steps.make_smote_reference
"""

import json
from pathlib import Path

import numpy as np
from imblearn.over_sampling import SMOTE

from tests.steps.test_balance import table

X, y = table(2000, 15)
added = SMOTE(random_state=0).fit_resample(X, y)[0][len(y) :]
percentiles = np.percentile(added, np.arange(1, 100), axis=0).round(4)
Path(__file__).with_name("smote_reference.json").write_text(json.dumps(percentiles.tolist()) + "\n")
