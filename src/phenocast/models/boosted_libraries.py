"""Three boosting libraries behind one interface: bin the rows once, then grow under any settings."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from phenocast._util.arrays import Array
from phenocast.forms.trees import Nodes, Trees
from phenocast.models.stages import Stage
from phenocast.stats.losses import LogLoss, Loss

_LEARNING_PER_STAGE = 0.4  # rounds x learning rate between two looks at the held-out rows
PATIENCE = 4  # stages


class Settings(NamedTuple):
    """The parameters of `BoostedClassifier` that shape its trees."""

    n_estimators: int
    learning_rate: float
    max_depth: int
    max_leaves: int
    min_samples_leaf: float
    subsample: float
    max_features: float
    reg_lambda: float
    extra_trees: bool
    seed: int

    @property
    def rounds_per_stage(self) -> int:
        return min(max(round(_LEARNING_PER_STAGE / self.learning_rate), 1), 25)

    @property
    def stage_ends(self) -> list[int]:
        return [*range(self.rounds_per_stage, self.n_estimators, self.rounds_per_stage), self.n_estimators]


class Library:
    """Dense training rows, and held-out rows (possibly none) to score at each stage.

    The libraries know log loss. Any other reaches them as slopes and curvatures, and their raw scores are
    then departures from its constant, in its units, which single precision can hold.
    """

    def __init__(
        self, X: Array, y: Array, weight: Array | None, loss: Loss, X_held: Array, y_held: Array
    ) -> None:
        self.y, self.weight, self.y_held = y, weight, y_held
        self.loss = loss
        self.is_native = isinstance(self.loss, LogLoss)
        self.prior = self.loss.constant()
        self.n_outputs = len(self.prior)
        self._bin(X, X_held)

    def _bin(self, X: Array, X_held: Array) -> None:
        self.X, self.X_held = X, X_held

    def stages(self, settings: Settings) -> Iterator[Stage]:
        raise NotImplementedError

    def _priors(self, n_rows: int) -> Array:
        """The raw scores to start from."""
        return np.tile(self.prior * self.is_native, (n_rows, 1))

    def _scores(self, raw: Array) -> Array:
        raw = raw.reshape(-1, self.n_outputs).astype(float)
        return raw if self.is_native else self.prior + self.loss.unit * raw

    def _derivatives(self, raw: Array, _rows: Any = None) -> tuple[Array, Array]:
        scores, unit = self._scores(raw), self.loss.unit
        return unit * self.loss.gradient(scores)[:, 0], unit**2 * self.loss.curvature(scores)[:, 0] + 1e-9

    @property
    def _labels(self) -> Array:
        return self.y if self.is_native else np.zeros(len(self.y))

    def _joined(self, trees: list[Nodes], offset: Array) -> Trees:
        """With several classes, the trees take turns to score one each."""
        outputs = self.loss.unit * np.eye(self.n_outputs)
        widened = [
            tree._replace(value=np.outer(np.where(tree.left < 0, tree.value, 0), outputs[i % self.n_outputs]))
            for i, tree in enumerate(trees)
        ]
        return Trees.from_nodes(widened, offset)


class XGBoost(Library):
    def _bin(self, X: Array, X_held: Array) -> None:
        import xgboost

        def single(values: Array) -> Array:
            return np.clip(values, -1e37, 1e37).astype(np.float32)

        self.training = xgboost.QuantileDMatrix(
            single(X), self._labels, weight=self.weight, base_margin=self._priors(len(X)), nthread=1
        )
        self.held = []
        if len(X_held):
            self.held = [xgboost.DMatrix(single(X_held), base_margin=self._priors(len(X_held)), nthread=1)]

    def stages(self, settings: Settings) -> Iterator[Stage]:
        import xgboost

        binary = self.n_outputs == 1
        objective = "binary:logistic" if binary else "multi:softprob"
        params = {
            "objective": objective if self.is_native else "reg:squarederror",
            "num_class": 0 if binary else self.n_outputs,
            "eta": settings.learning_rate,
            "max_depth": settings.max_depth,
            "max_leaves": settings.max_leaves,
            # XGBoost counts curvature, not rows: this is what that many rows have at the start.
            "min_child_weight": settings.min_samples_leaf * self.loss.information(),
            "subsample": settings.subsample,
            "colsample_bytree": settings.max_features,
            "lambda": settings.reg_lambda,
            "seed": settings.seed,
            "seed_per_iteration": True,  # its generator is shared by every booster on a thread
            "nthread": 1,
        }
        booster = xgboost.Booster(params, [self.training, *self.held])
        done = 0
        for end in settings.stage_ends:
            for iteration in range(done, end):
                booster.update(self.training, iteration, None if self.is_native else self._derivatives)
            done = end
            scores = booster.predict(self.held[0], output_margin=True) if self.held else np.empty(0)
            yield Stage(end, self._scores(scores), partial(self._trees, booster, end))

    def _trees(self, booster: Any, rounds: int) -> Trees:
        model = json.loads(booster[:rounds].save_raw("json"))["learner"]["gradient_booster"]["model"]
        return self._joined([self._nodes(tree) for tree in model["trees"]], self.prior)

    @staticmethod
    def _nodes(tree: dict[str, Any]) -> Nodes:
        # It rounds x to 32 bits and tests x < cut, so the boundary lies halfway to the 32-bit number below.
        cut = np.array(tree["split_conditions"], dtype=np.float32)
        halfway = (cut.astype(float) + np.nextafter(cut, -np.inf)) / 2
        return Nodes(
            left=np.array(tree["left_children"]),
            right=tree["right_children"],
            feature=tree["split_indices"],
            threshold=np.where(halfway.astype(np.float32) < cut, halfway, np.nextafter(halfway, -np.inf)),
            missing_left=tree["default_left"],
            value=cut,
            cover=tree["sum_hessian"],
            gain=tree["loss_changes"],
        )


class LightGBM(Library):
    _FIXED = {"verbosity": -1, "num_threads": 1, "feature_pre_filter": False, "force_col_wise": True}

    def _bin(self, X: Array, X_held: Array) -> None:
        import lightgbm

        self.X_held = np.ascontiguousarray(X_held)
        priors = self._priors(len(X)).ravel(order="F")
        self.training = lightgbm.Dataset(
            X, self._labels, weight=self.weight, init_score=priors, params=self._FIXED
        )

    def stages(self, settings: Settings) -> Iterator[Stage]:
        import lightgbm

        objective = "binary" if self.n_outputs == 1 else "multiclass"
        params = {
            **self._FIXED,
            "objective": objective if self.is_native else "none",
            "num_class": self.n_outputs,
            "metric": "None",
            "learning_rate": settings.learning_rate,
            "max_depth": settings.max_depth,
            "num_leaves": min(settings.max_leaves, 2**settings.max_depth),
            "min_data_in_leaf": round(settings.min_samples_leaf),
            "bagging_fraction": max(settings.subsample, min(1, 4 / len(self.y))),
            "bagging_freq": 1,
            "feature_fraction": settings.max_features,
            "lambda_l2": settings.reg_lambda,
            "extra_trees": settings.extra_trees,
            # One seed for all would also seed the binning, which is fixed by now.
            **dict.fromkeys(("bagging_seed", "feature_fraction_seed", "extra_seed"), settings.seed),
        }
        booster = lightgbm.Booster(params, self.training)
        scores, done = self._priors(len(self.X_held)), 0
        for end in settings.stage_ends:
            before = booster.current_iteration()  # a round that finds no split adds no tree
            for _ in range(done, end):
                booster.update(fobj=None if self.is_native else self._derivatives)
            done, grown = end, booster.current_iteration()
            if len(scores) and grown > before:
                added = booster.predict(self.X_held, before, grown - before, raw_score=True, num_threads=1)
                scores = scores + added.reshape(scores.shape)
            yield Stage(end, self._scores(scores), partial(self._trees, booster, grown))

    def _trees(self, booster: Any, rounds: int) -> Trees:
        # Its text format holds each tree as arrays, and is read several times as fast as its nested JSON.
        blocks = booster.model_to_string(rounds).partition("end of trees")[0].split("\nTree=")[1:]
        fields = (dict(line.split("=") for line in block.splitlines() if "=" in line) for block in blocks)
        return self._joined([self._nodes(tree) for tree in fields], self.prior)

    @staticmethod
    def _nodes(tree: dict[str, str]) -> Nodes:
        n_leaves = int(tree["num_leaves"])

        def numbers(inner: str, leaves: str = "") -> Array:
            words = tree.get(inner, "").split()[: n_leaves - 1]
            return np.array(words + (tree.get(leaves, "").split() or ["0"] * n_leaves), dtype=float)

        def children(side: str) -> Array:
            child = numbers(side).astype(int)  # leaf i is written as -i - 1
            child[child < 0] = n_leaves - 2 - child[child < 0]
            child[n_leaves - 1 :] = -1
            return child

        threshold, flags = numbers("threshold"), numbers("decision_type").astype(int)
        saw_gaps = flags >> 2 == 2  # otherwise it reads a gap as zero
        return Nodes(
            left=children("left_child"),
            right=children("right_child"),
            feature=numbers("split_feature"),
            threshold=threshold,
            missing_left=np.where(saw_gaps, flags & 2 > 0, threshold >= 0),
            value=numbers("internal_value", "leaf_value"),
            cover=np.maximum(numbers("internal_count", "leaf_count"), 1),
            gain=numbers("split_gain"),
        )


class ScikitLearn(Library):
    """Its histogram booster cannot pause cheaply, so it stops by itself and gives a single stage."""

    def stages(self, settings: Settings) -> Iterator[Stage]:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        y, y_held = (
            y if self.is_native else (y - self.prior) / self.loss.unit for y in (self.y, self.y_held)
        )
        held = {"X_val": self.X_held, "y_val": y_held} if len(y_held) else {}
        booster = (HistGradientBoostingClassifier if self.is_native else HistGradientBoostingRegressor)(
            learning_rate=settings.learning_rate,
            max_iter=settings.n_estimators,
            max_leaf_nodes=settings.max_leaves,
            max_depth=settings.max_depth,
            min_samples_leaf=round(settings.min_samples_leaf),
            l2_regularization=settings.reg_lambda,
            max_features=float(settings.max_features),
            early_stopping=bool(held),
            n_iter_no_change=PATIENCE * settings.rounds_per_stage,
            random_state=settings.seed,
        )
        observed = ~np.isnan(self.X).all(axis=0)  # it cannot bin a column of nothing but gaps
        booster.fit(np.where(observed, self.X, 0), y, self.weight, **held)
        rounds = 1 + int(booster.validation_score_[1:].argmax()) if held else booster.n_iter_
        nodes = [self._nodes(tree.nodes) for trees in booster._predictors[:rounds] for tree in trees]
        trees = self._joined(nodes, self._scores(booster._baseline_prediction)[0])
        yield Stage(rounds, trees.apply(self.X_held), lambda: trees)

    @staticmethod
    def _nodes(nodes: Array) -> Nodes:
        return Nodes(
            np.where(nodes["is_leaf"], -1, nodes["left"].astype(int)),
            nodes["right"].astype(int),
            feature=nodes["feature_idx"],
            threshold=nodes["num_threshold"],
            missing_left=nodes["missing_go_to_left"],
            value=nodes["value"],
            cover=nodes["count"],
            gain=nodes["gain"],
        )


LIBRARIES: dict[str, type[Library]] = {"xgboost": XGBoost, "lightgbm": LightGBM, "scikit-learn": ScikitLearn}
