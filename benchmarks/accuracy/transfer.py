"""Score recipes within a study, from 20 people, and in other studies of the same disease.

The atlas never holds the people of the training task or of the test task.
"""

from functools import partial

import numpy as np
import pandas as pd

from benchmarks import harness
from benchmarks.accuracy import studies
from benchmarks.accuracy.studies import Task
from phenocast.atlas.diseases import group_of
from phenocast.stats.metrics import auroc

MODELS = {  # the recipe, and whether it borrows
    "forest": ("forest", False),
    "auto": ("auto", False),
    "auto --disease": ("auto", True),
    "portable": ("portable", True),
}


def measure(model: str, kind: str, task: Task, every: list[Task]) -> float | None:
    name, borrows = MODELS[model]
    disease = task.disease * borrows
    if kind == "wrong disease":  # within a study, on the first split
        disease = borrows * ("crohns" if group_of(task.disease) != "ibd" else "colorectal-cancer")
        recipe = studies.recipe_for(name, task, disease, [task.people])
        return studies.mean_auroc(recipe, task, studies.first_split(task).within())
    if kind != "transfer":
        recipe = studies.recipe_for(name, task, disease, [task.people])
        return studies.mean_auroc(recipe, task, getattr(task, kind)())
    scores = []
    for source in every:
        if (source.assay, source.disease) == (task.assay, task.disease) and source.people != task.people:
            recipe = studies.recipe_for(name, source, disease, [source.people, task.people])
            scores.append(auroc(task.y, studies.fitted(recipe, source, np.arange(len(source.y)))(task.block)))
    return round(float(np.mean(scores)), 4) if scores else None


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--models", default=",".join(MODELS))
    parser.add_argument("--kinds", default="within,small,transfer", help="or 'wrong disease'")
    parser.add_argument("--explored", action="store_true", help="score no task that was set aside")
    arguments = parser.parse_args()
    every, aside = studies.tasks(arguments.data), studies.set_aside(arguments.data)
    scored = [task for task in every if not (arguments.explored and task.people in aside)]
    store = harness.Store("transfer", arguments.fresh)
    for kind in arguments.kinds.split(","):
        columns = {
            model: [
                store.get(f"{kind}/{model}/{t.name}", partial(measure, model, kind, t, every)) for t in scored
            ]
            for model in arguments.models.split(",")
        }
        table = pd.DataFrame(columns, index=[task.people in aside for task in scored], dtype=float).dropna()
        parts = {"all": table, "explored": table[~table.index], "set aside": table[table.index]}
        means = {f"{name} ({len(part)})": part.mean() for name, part in parts.items() if len(part)}
        print(kind, pd.DataFrame(means).T.round(4).to_string(), sep="\n")


if __name__ == "__main__":
    main()
