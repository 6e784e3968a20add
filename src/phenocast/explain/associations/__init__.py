"""Which features differ with the outcome, one at a time: the table and the figures that papers print."""

from phenocast.explain.associations.figures import association_exhibits, model_exhibits
from phenocast.explain.associations.question import Question
from phenocast.explain.associations.table import LEVEL, association_table

__all__ = ["LEVEL", "Question", "association_exhibits", "association_table", "model_exhibits"]
