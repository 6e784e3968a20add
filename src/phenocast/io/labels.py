"""Which of an outcome's labels may join the side that the user did not list."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from phenocast._util.errors import InputError, listed
from phenocast.data import vocabulary as words
from phenocast.data.columns import option
from phenocast.io.tables.synonyms import synonym_keys

_ANSWERS = {"yes", "no", "positive", "negative"}
_MISSING_CODES = re.compile(r"-?9+|-?9*[78]{2,}|9+[78]|-[12]")
_UNSETTLED = re.compile(
    "(lost|ltfu|lfu|pending|await|withdr[ae]w|drop(ped)?out|tb[acd]$|unclear|uncertain|unsure|undetermined"
    "|indeterminate|inconclusive|equivocal|borderline|possibl|probabl|suspect|maybe|ongoing|refused|declined"
    "|excluded|transferred|moved|unk$|unknown|dontknow|nodata|noresult|nofollow|missing|censored"
    "|not(yet|done|known|tested|assessed|evalu|seen)"
    "|unbekannt|unklar|ausstehend|offen$|verloren|abgebrochen|fraglich|keineangabe|inconnu|perdu|enattente"
    "|desconoc|pendiente|perdid|pendente|desconhec|sconosciut|inattesa|pers[oa]al|onbekend|неизвест|不明|不详|失访).*"
)


def check_rest(named: Sequence[str], rest: Sequence[str], flag: str, where: str) -> None:
    """Stop unless each of the `rest` is plainly on the other side from the labels that `flag` names."""
    keys = synonym_keys([*named, *rest])
    is_answer = any(keys[label] in _ANSWERS and not label.isdigit() for label in named)
    has_zero = "0" in rest

    def is_unclear(label: str) -> bool:
        if words.means(_UNSETTLED, label):
            return True
        if len(rest) == 1:
            return False
        if is_answer:  # the opposite of yes is no, in whatever language the others are
            return keys[label] not in _ANSWERS
        is_code = has_zero and _MISSING_CODES.fullmatch(label) is not None and len(rest) < 5
        return is_code or any(_is_variant(label, other) for other in named)

    if not (unclear := [label for label in rest if is_unclear(label)]):
        return
    other = "--negative" if flag == "--positive" else "--positive"
    clear = [label for label in rest if label not in unclear]
    example = f", as in {option(other, clear[:8])}" if clear else ""
    raise InputError(
        f"{where} also holds {listed(unclear)}, which may or may not be the opposite of {listed(named)}. "
        f"List the other side with {other}{example}. Rows on neither side are left out, with a count."
    )


def _is_variant(label: str, other: str) -> bool:
    """Such as "cases" or "caes" beside "case", but not "non-case" or "type 2" beside "type 1"."""
    first, second = words.plain(label), words.plain(other)
    if min(len(first), len(second)) < 4 or re.sub(r"\D", "", first) != re.sub(r"\D", "", second):
        return False
    is_graded = re.search(r"[\W_]\w{1,3}$", label) and re.search(r"[\W_]\w{1,3}$", other)
    is_close = sorted(first) == sorted(second) or SequenceMatcher(None, first, second).ratio() >= 0.87
    return first[0] == second[0] and is_close and not is_graded
