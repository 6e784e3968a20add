"""`portable`, and `auto` when it is given a disease."""

import hashlib
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Self

from pydantic import PrivateAttr
from scipy import sparse

from phenocast._util.arrays import Array, Matrix
from phenocast._util.errors import InputError
from phenocast.atlas.clades import paths_of
from phenocast.atlas.loan import Loan
from phenocast.atlas.prior import Prior
from phenocast.data.blocks import Block
from phenocast.recipes.auto.recipe import Auto
from phenocast.recipes.base import Plan, Recipe
from phenocast.recipes.portable.models import BorrowingClassifier, PortableClassifier

_TREES = {"quick": 50, "standard": 100, "paper": 300}
_POOLING = (
    "each clade's effect was pooled over public gut studies as a part shared by all diseases, a part of this "
    "disease and a study's own, leaving out studies that may share people with this cohort"
)


class _Borrowing(Recipe):
    _prior: Prior | None = PrivateAttr(None)

    def borrowing(self, prior: Prior) -> Self:
        recipe = self.model_copy()
        recipe._prior = prior
        return recipe

    def __repr__(self) -> str:
        """Finished folds are stored under this, so it tells priors apart."""
        borrowed = b"" if self._prior is None else self._prior.weights().round(9).tobytes()
        return f"{type(self).__name__}({hashlib.sha256(borrowed).hexdigest()})"

    def _members(self, plan: Plan) -> sparse.csr_array:
        assert self._prior is not None
        return _members(self._prior, plan.schema.blocks[0])


@lru_cache(maxsize=1)  # every fold asks
def _members(prior: Prior, block: Block) -> sparse.csr_array:
    return prior.clades.members((*paths_of(block), *[()] * len(block.extra_columns)), prior.finest)


class Portable(_Borrowing):
    name = "portable"
    summary = "The model for other sites' patients: what this study shares with the atlas's. Needs --disease."
    kinds = ("composition",)

    def build(self, plan: Plan) -> PortableClassifier:
        return PortableClassifier(self._prior, self._members(plan), plan.seed)

    def check(self, plan: Plan) -> list[str]:
        if self._prior is None:
            raise InputError(
                "Recipe 'portable' borrows from public studies, so it needs --disease NAME. "
                "'phenocast atlas list' shows the names."
            )
        if plan.schema.columns or len(plan.schema.blocks) > 1:
            return ["Recipe 'portable' reads the taxa alone, and leaves the other predictors unused."]
        return []

    def describe(self, plan: Plan) -> str:
        return (
            f"Proportions were summed to the atlas's clades and logged, and {_POOLING}. The training rows "
            "entered as one more study for each batch. The model is a linear score of the two shared parts, "
            "discounted along the main directions in which people differ anyway."
        )


class BorrowingAuto(_Borrowing, Auto):
    def build(self, plan: Plan) -> Any:
        own = super().build(plan)
        # The audit also fits the covariates, or another block, alone.
        if next(iter(plan.schema.kinds.values())) != "composition" or not self._members(plan).nnz:
            return own
        return BorrowingClassifier(own, self._prior, self._members(plan), _TREES[plan.effort], plan.seed)

    def describe(self, plan: Plan) -> str:
        return (
            f"{super().describe(plan)} To borrow from the atlas, {_POOLING}. A ridge regression with those "
            f"effects as its prior mean, and a random forest of {_TREES[plan.effort]} trees, both on the "
            "atlas's clades, were added to the log-odds."
        )

    def fold_details(self, estimator: Any, X_test: Matrix, y_test: Array) -> dict[str, Array]:
        if not isinstance(estimator, BorrowingClassifier):
            return {}
        return {"without_atlas": estimator.own_.export().apply(X_test)[:, 0]}


def borrowing(recipes: Mapping[str, Recipe], loan: Loan) -> dict[str, Recipe]:
    """The same recipes, of which `auto` and `portable` now borrow."""
    able = {label: BorrowingAuto() if type(one) is Auto else one for label, one in recipes.items()}
    return {
        label: one.borrowing(loan.prior) if isinstance(one, _Borrowing) else one
        for label, one in able.items()
    }
