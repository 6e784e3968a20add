"""Writes docs/reference.md from the docstrings. Run: python -m tests.make_reference"""

import re
from importlib import import_module
from inspect import cleandoc, isclass, isfunction, signature
from pathlib import Path
from typing import Literal, get_args, get_origin, get_type_hints

from sklearn.base import BaseEstimator

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
# The names to show from each module. None: all that it exports.
MODULES = {
    "phenocast": None,
    "phenocast.io": ["read_cohort"],
    "phenocast.records": ["build_visits", "Visits"],
    "phenocast.explain": ["attribute", "Attribution"],
    "phenocast.models": None,
    "phenocast.steps": None,
    "phenocast.ensembles": None,
    "phenocast.search": None,
    "phenocast.pipeline": ["Pipeline"],
    "phenocast.recipes.base": ["Recipe", "Plan"],
}
INTRODUCTION = """\
# API reference

Generated from the docstrings by `python -m tests.make_reference`.

The estimators follow scikit-learn's interface, and check their parameters in `fit`. `fit` also takes the row
data shown for it: `groups` names each row's subject, whose rows then stay together in every inner split.
`random_state` is a seed and `n_jobs` a number of threads. Steps have `get_feature_names_out` and
`set_output`, samplers have `fit_resample`, and `export()` gives the fitted function that a model file stores.
"""


def sections(docstring):
    """A numpydoc string as its opening text, and {heading: {names: description}}."""
    text, *rest = re.split(r"^(\w+)\n-{3,}\n", cleandoc(docstring or ""), flags=re.MULTILINE)
    entries = (re.findall(r"^(\S.*)\n((?: +.*\n?)*)", body, re.MULTILINE) for body in rest[1::2])
    return text.strip(), {
        heading: {names.split(" : ")[0]: " ".join(words.split()) for names, words in found}
        for heading, found in zip(rest[::2], entries, strict=True)
    }


def described(thing, heading):
    """The entries under a heading, with those that a class inherits."""
    owners = [cls for cls in thing.__mro__[::-1] if is_ours(cls)] if isclass(thing) else [thing]
    return {k: v for owner in owners for k, v in sections(owner.__doc__)[1].get(heading, {}).items()}


def is_ours(thing):
    return (isclass(thing) or isfunction(thing)) and thing.__module__.startswith("phenocast")


def call(name, thing):
    """A signature without annotations, which would drown the names."""
    try:
        found = signature(thing)
    except ValueError:  # an exception class
        return name
    bare = [each.replace(annotation=each.empty) for each in found.parameters.values() if each.name != "self"]
    return name + str(found.replace(parameters=bare, return_annotation=found.empty))


def choices(hint):
    hint = getattr(hint, "__value__", hint)
    return get_args(hint) if get_origin(hint) is Literal else [c for h in get_args(hint) for c in choices(h)]


def table(thing, heading):
    entries = described(thing, heading)
    is_estimator = isclass(thing) and issubclass(thing, BaseEstimator)
    hints = get_type_hints(thing.__init__) if is_estimator and heading == "Parameters" else {}
    lines = [f"| {heading} | |", "|---|---|"]
    for names, words in entries.items():
        for name in names.split(", "):
            if not all(str(each) in words for each in choices(hints.get(name))):
                words += f" `{name}` is one of {', '.join(f'`{c!r}`' for c in choices(hints[name]))}."
        lines.append(f"| `{names.replace(', ', '`, `')}` | {words.replace('|', r'\|')} |")
    return "\n".join(lines) if entries else ""


def members(cls):
    if issubclass(cls, BaseEstimator):
        name = "resample" if hasattr(cls, "resample") else "fit"
        yield f"- `{call(name, getattr(cls, name))}`"
    for name, member in dict(vars(cls)).items():
        function = getattr(member, "fget", None) or getattr(member, "func", None) or getattr(cls, name, None)
        function = getattr(function, "__func__", function)
        if not name.startswith(("_", "fit", "resample")) and is_ours(function) and function.__doc__:
            shown = call(name, getattr(cls, name)) if callable(getattr(cls, name)) else name
            yield f"- `{shown}`: {' '.join(sections(function.__doc__)[0].split())}"


def entry(name, thing):
    parts = [f"### {name}", f"`{call(name, thing)}`", sections(thing.__doc__)[0]]
    parts += [table(thing, heading) for heading in ("Parameters", "Returns", "Attributes")]
    parts += ["\n".join(members(thing))] if isclass(thing) else []
    return "\n\n".join(part for part in parts if part)


def reference():
    parts = [INTRODUCTION.rstrip()]
    for path, names in MODULES.items():
        module = import_module(path)
        things = {name: getattr(module, name) for name in names or sorted(module.__all__, key=str.casefold)}
        parts += [f"## {path}", *(entry(name, thing) for name, thing in things.items() if is_ours(thing))]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
