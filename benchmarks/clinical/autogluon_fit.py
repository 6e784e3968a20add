"""Run by AutoGluon's own Python: fit and predict the tables in a folder, and leave `result.npz` there."""

import sys
import time
from pathlib import Path

import catboost  # noqa: F401  (the learners are imported before the clock starts)
import lightgbm  # noqa: F401
import numpy as np
import pandas as pd
import xgboost  # noqa: F401
from autogluon.tabular import TabularPredictor

folder = Path(sys.argv[1])
tables = {path.stem: pd.read_parquet(path) for path in folder.glob("*.parquet")}
started = time.process_time()
# The default metric is accuracy, which would handicap it on AUROC and Brier score.
predictor = TabularPredictor("outcome", eval_metric="log_loss", path=str(folder / "models"), verbosity=0)
predictor.fit(
    tables["train"],
    tuning_data=tables.get("tuning"),
    num_cpus=1,
    num_gpus=0,
    excluded_model_types=["NN_TORCH", "FASTAI"],
)
probabilities = predictor.predict_proba(tables["test"], as_multiclass=False, as_pandas=False)
seconds = time.process_time() - started
np.savez(folder / "result.npz", probabilities=probabilities, seconds=seconds, models=predictor.model_names())
