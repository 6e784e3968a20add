"""What two spellings of one name or label share."""

import re
import unicodedata


def name_key(name: object) -> str:
    """What is left of a column name without case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


def label_key(label: object) -> str:
    """What two spellings of one label share: "Case." and "case", or "1.0" and "1"."""
    key = " ".join(unicodedata.normalize("NFKC", str(label)).casefold().split())
    return re.sub(r"(?<=\d)[.,]0{1,2}$|(?<=[^\W\d])\.$", "", key)


def respelt_key(name: str) -> str:
    """What a name shares with R's spelling of it. Digits stay apart, since 2.7.11.1 is not 2.7.1.11."""
    return name_key(re.sub(r"(?<=\d)[\W_]+(?=\d)", "dot", re.sub(r"^X(?=[\d_.])", "", name)))
