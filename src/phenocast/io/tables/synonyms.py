"""The spellings of one level of a category: Male, male and M; Yes, Y and TRUE."""

from collections.abc import Collection, Iterable

import pandas as pd

from phenocast._util.keys import label_key

# Each family's meanings, with their words. Letters and digits count only within their family.
_FAMILIES = [
    {meaning: set(map(str.strip, spellings.split(","))) | {meaning} for meaning, spellings in family.items()}
    for family in (
        {
            "yes": "y, true, t, 1, ja, j, oui, o, si, sí, sì, sim, s, tak, да, 是, はい, wahr, vrai",
            "no": "n, false, f, 0, nein, non, nee, nej, não, nao, nie, нет, 否, いいえ, falsch, faux",
        },
        {
            "male": "m, man, men, males, boy, männlich, mann, homme, masculin, masculino, hombre, 男",
            "female": "f, w, fem, woman, women, females, girl, weiblich, frau, femme, féminin, femenino, "
            "feminino, mujer, vrouw, 女",
        },
        {
            "positive": "pos, +, +ve, p, 1, positiv, positif, positivo, detected, 阳性",
            "negative": "neg, -, -ve, n, 0, negativ, négatif, negativo, not detected, 阴性",
        },
        {"left": "l, lt", "right": "r, rt"},
    )
]
_MOST_LEVELS = 40


def synonym_keys(labels: Iterable[str]) -> dict[str, str]:
    """A key for each of one column's labels, which those that mean the same share."""
    keys = {label: label_key(label) for label in labels}
    found = set(keys.values())
    if len(found) > _MOST_LEVELS:
        return keys
    meanings = max((_meanings(family, found) for family in _FAMILIES), key=len)
    return {label: meanings.get(key, key) for label, key in keys.items()}


def _meanings(family: dict[str, set[str]], keys: set[str]) -> dict[str, str]:
    """M is not Male beside Mixed or Mujer, nor 1 Yes beside 2, nor N No beside A, B and C."""
    meanings = {key: meaning for key in keys for meaning, spellings in family.items() if key in spellings}
    others = keys - meanings.keys()
    is_lettered = sum(len(key) == 1 and key.isalpha() for key in others) > 1
    is_numbered = any(key[:1].isdigit() for key in others)

    def is_clear(key: str) -> bool:
        if key.isdigit():
            return not is_numbered
        rivals = (other for other in keys if meanings.get(other) != meanings[key])
        return len(key) > 1 or not (is_lettered or any(other.startswith(key) for other in rivals))

    return {key: meaning for key, meaning in meanings.items() if is_clear(key)}


def one_spelling(text: pd.Series, preferred: Collection[str] = ()) -> pd.Series:
    """Text in which each label has one spelling: a preferred one, or else a whole word, the most common."""
    counts = text.value_counts(sort=False)
    ranked = [
        label
        for label, _ in sorted(zip(counts.index.tolist(), counts.tolist(), strict=True), key=_usual_first)
    ]
    keys = synonym_keys([*preferred, *ranked])
    # A model may know M and Male as two levels, and each then keeps its own.
    own = {label_key(level): level for level in preferred}
    spellings: dict[str, str] = {}
    for label in (*preferred, *sorted(ranked, key=lambda label: label_key(label) != keys[label])):
        spellings.setdefault(keys[label], label)
    chosen = {label: (own and own.get(label_key(label))) or spellings[keys[label]] for label in ranked}
    return (
        text
        if all(label == spelling for label, spelling in chosen.items())
        else text.map(chosen).astype("str")
    )


def _usual_first(counted: tuple[str, int]) -> tuple[int, int, str]:
    label, count = counted
    return -count, len(label), label.swapcase()
