"""The case and control tasks of the public gut studies, and fitting a recipe to one."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from phenocast._util.rows import RowData
from phenocast.atlas.content import open_atlas
from phenocast.atlas.loan import Loan, finest_rank
from phenocast.data.blocks import Block
from phenocast.data.schema import Schema
from phenocast.io.counts import sum_columns
from phenocast.io.lineages import lineages_in_names
from phenocast.io.matching.names import UNKNOWN, destinations
from phenocast.io.taxa.merging import one_spelling
from phenocast.recipes import recipe_class
from phenocast.recipes.base import Plan, Recipe
from phenocast.recipes.portable.recipe import borrowing
from phenocast.stats.metrics import auroc

Rows = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Task:
    name: str
    assay: str
    disease: str
    people: str
    block: Block  # with only the taxa that the study has
    y: np.ndarray
    folds: np.ndarray

    def within(self) -> Iterator[Rows]:
        for folds in self.folds.T:
            for fold in np.unique(folds):
                yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)

    def small(self) -> Iterator[Rows]:
        for draw in range(5):
            rng = np.random.default_rng([draw, zlib.crc32(self.name.encode())])
            train = np.concatenate(
                [rng.choice(np.flatnonzero(self.y == k), 10, replace=False) for k in (0, 1)]
            )
            yield train, np.setdiff1d(np.arange(len(self.y)), train)


@cache
def index(data: Path) -> pd.DataFrame:
    return pd.read_csv(data / "studies" / "studies.tsv", sep="\t", index_col="study")


@cache
def collection(data: Path, name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Abundances and samples."""
    folder = data / "studies" / name
    samples = pd.read_csv(folder / "samples.tsv", sep="\t", index_col=0, dtype=str)
    return pd.read_csv(folder / "abundance.tsv.gz", sep="\t", index_col=0).loc[samples.index], samples


def set_aside(data: Path) -> set[str]:
    """A third of the people groups, by a hash that was fixed before any score was seen."""
    return set(sorted(set(index(data)["people"]), key=lambda people: zlib.crc32(people.encode()))[::3])


def block_of(table: pd.DataFrame) -> Block:
    table = table.loc[:, table.any()]
    features = tuple(table.columns)
    block = Block(sparse.csr_array(table.to_numpy()), features, tuple(lineages_in_names(features)))
    return one_spelling(block)[0]


def tasks(data: Path) -> list[Task]:
    found = []
    for name, rows in pd.read_csv(data / "studies" / "tasks.tsv.gz", sep="\t").groupby("task"):
        assay, disease, project = name.split(".")
        block = block_of(collection(data, f"gmrepo-{assay}")[0].loc[rows["sample_id"]])
        y, folds = (rows["label"] == "case").to_numpy(int), rows.filter(like="fold_").to_numpy()
        found.append(Task(name, assay, disease, index(data).at[project, "people"], block, y, folds))
    return found


def recipe_for(name: str, task: Task, disease: str = "", without: Iterable[str] = ()) -> Recipe:
    """With a `disease`, it borrows from the atlas's studies other than those of the people `without`."""
    recipe = recipe_class(name)()
    if not disease:
        return recipe
    atlas, people = open_atlas(), set(without)
    left_out = {study.name: "" for study in atlas.studies if study.people in people}
    return borrowing({name: recipe}, Loan.of(atlas, disease, left_out, finest_rank(task.block)))[name]


def fitted(recipe: Recipe, task: Task, train: np.ndarray) -> Callable[[Block], np.ndarray]:
    """A function that scores any block's samples, each by itself."""
    ours = task.block
    plan = Plan(Schema((ours.without_rows(),)), len(train))

    def matrix(block: Block) -> sparse.csr_array:
        places = destinations(block.features, block.lineages, ours.features, ours.lineages)
        return sum_columns(block.values, np.where(places == UNKNOWN, len(ours.features), places), ours.width)

    form = RowData(train).fit(recipe.build(plan), matrix(ours.take(train)), task.y[train]).export()
    return lambda block: form.apply(matrix(block))[:, 0]


def mean_auroc(recipe: Recipe, task: Task, splits: Iterable[Rows]) -> float:
    scores = [
        auroc(task.y[test], fitted(recipe, task, train)(task.block.take(test))) for train, test in splits
    ]
    return round(float(np.mean(scores)), 4)


def first_split(task: Task) -> Task:
    return replace(task, folds=task.folds[:, :1])
