"""What a recipe is: named settings, and a way to assemble an estimator from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict

from phenocast._util.arrays import Array, Matrix
from phenocast.data.blocks import CLINICAL, TABLE_NAMES, Block, BlockKind
from phenocast.data.cohort import Cohort
from phenocast.data.exhibits import Exhibit
from phenocast.data.outcome import KIND_NAMES, OutcomeKind, OutcomeSpec
from phenocast.data.schema import Schema
from phenocast.forms.base import Form
from phenocast.steps.basic import MedianImputer, OneHot, Standardise
from phenocast.steps.blocks import ByBlock
from phenocast.steps.intensities import Intensities
from phenocast.steps.screen import Screen

Effort = Literal["quick", "standard", "paper"]
TABLE_KINDS: tuple[BlockKind, ...] = ("composition", "measurements", "table")
EVERY_OUTCOME: tuple[OutcomeKind, ...] = tuple(KIND_NAMES)


@dataclass(frozen=True)
class Plan:
    """All that a recipe may know before it is fitted."""

    schema: Schema
    n_rows: int
    outcome: OutcomeSpec = field(default_factory=OutcomeSpec)
    effort: Effort = "standard"
    seed: int = 0

    def by_outcome[T](self, classes: T, continuous: T, time: T) -> T:
        """Whichever suits the kind of outcome."""
        return {"continuous": continuous, "time": time}.get(self.outcome.kind, classes)

    def prepare(self, abundance: Sequence[Any], clinical: Sequence[Any] | None = None) -> list[Any]:
        """The steps for the blocks that the table has. Clinical columns default to encoded and filled."""
        if clinical is None:
            clinical = [OneHot(self.schema.categorical), MedianImputer()]
        blocks = {
            b.name: (self.schema.span(b.name), abundance if b.kind == "composition" else measured(b))
            for b in self.schema.blocks
        }
        if self.schema.columns or not blocks:
            blocks[CLINICAL] = (self.schema.clinical, clinical)
        optional = [block.name for block in self.schema.blocks] * self.schema.has_named_blocks
        return [ByBlock(blocks, optional)] if len(blocks) > 1 else list(blocks.popitem()[1][1])


def measured(block: Block) -> list[Any]:
    """The steps that make z-scores of a block of measurements, or of the leading summaries of records."""
    if block.kind == "records":
        return [Screen(), Standardise()]
    return [*([] if block.transform else [Intensities()]), MedianImputer(), Standardise()]


@dataclass(frozen=True)
class Fitted:
    """A recipe's final fit on all rows, with what its folds left behind."""

    estimator: Any
    plan: Plan
    cohort: Cohort
    X: Matrix
    fold_details: list[dict[str, Array]]  # each also has "rows": its test rows, as positions in the cohort
    form: Form | None = None  # the estimator's form followed by its calibration


class Recipe(BaseModel):
    """Fields are the settings that `--set` accepts; give each a `description`."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    name: ClassVar[str]
    summary: ClassVar[str]
    kinds: ClassVar[tuple[BlockKind, ...]] = (*TABLE_KINDS, "records")  # of the first block
    outcomes: ClassVar[tuple[OutcomeKind, ...]] = ("binary",)
    costly: ClassVar[bool] = False  # one repeat of the folds by default, and fewer refits in the audit
    budgets: ClassVar[dict[Effort, dict[str, Any]]] = {}  # defaults that depend on --effort

    @classmethod
    def reads(cls) -> str:
        return " or ".join(TABLE_NAMES[kind] for kind in cls.kinds if kind != "records")

    @classmethod
    def predicts(cls) -> str:
        return ", ".join(KIND_NAMES[kind] for kind in cls.outcomes)

    def build(self, plan: Plan) -> Any:
        """An unfitted estimator of `plan.outcome` from the schema's matrix. The loop calibrates it."""
        raise NotImplementedError

    def describe(self, plan: Plan) -> str:
        """Sentences for the report's methods paragraph."""
        return self.summary

    def check(self, plan: Plan) -> list[str]:
        """Before fitting: raise InputError if the recipe cannot run; return warnings of its limits."""
        return []

    def row_data(self, cohort: Cohort) -> dict[str, Array]:
        """Further per-row arguments for `fit`, beside `groups` and `batches`."""
        return {}

    def fold_details(self, estimator: Any, X_test: Matrix, y_test: Array) -> dict[str, Array]:
        """Arrays to keep from a finished fold for `exhibits`. They never affect a prediction."""
        return {}

    def exhibits(self, fitted: Fitted) -> list[Exhibit]:
        """The method's own figures and tables."""
        return []
