"""Diseases' names, and which of them inform each other."""

from collections.abc import Sequence

from phenocast._util.errors import InputError, suggestion
from phenocast._util.keys import name_key

OTHER = "other"  # a disease that the atlas lacks: only what all diseases share is borrowed
CONTROLS = {"control", "controls", "healthy", "healthycontrol", "healthycontrols", "hc", "ctr", "ctrl"}

# Stages or forms of one condition.
_GROUPS = (
    ("ibd", "crohns", "ulcerative-colitis"),
    ("colorectal-cancer", "colorectal-adenoma"),
    ("obesity", "overweight"),
    ("alzheimers", "mild-cognitive-impairment"),
    ("diarrhoea", "c-difficile"),
    ("rheumatoid-arthritis", "juvenile-arthritis", "psoriatic-arthritis", "ankylosing-spondylitis"),
    ("cirrhosis", "nafld"),
)
_SPELLINGS = {
    "alzheimers": "Alzheimer",
    "ankylosing-spondylitis": "AS, axial spondyloarthritis",
    "atherosclerosis": "ACVD, ASCVD, CAD, coronary artery, atherosclerotic cardiovascular",
    "autism": "ASD, autism spectrum",
    "behcets": "Behcet, Behçet, Behçet's",
    "c-difficile": "CDI, C. diff, Clostridium difficile, Clostridioides difficile",
    "cirrhosis": "liver cirrhosis",
    "colorectal-adenoma": "adenoma, adenomas, CRA, polyps, colorectal polyps",
    "colorectal-cancer": "CRC, colon cancer, bowel cancer, rectal cancer, colorectal carcinoma, colorectal",
    "crohns": "CD, Crohn",
    "diarrhoea": "diarrhea",
    "helminths": "helminth, STH",
    "hypertension": "HTN, high blood pressure",
    "ibd": "inflammatory bowel",
    "ibs": "irritable bowel",
    "juvenile-arthritis": "JIA, juvenile idiopathic arthritis",
    "me-cfs": "CFS, chronic fatigue, myalgic encephalomyelitis",
    "mild-cognitive-impairment": "MCI",
    "multiple-sclerosis": "MS",
    "nafld": "MASLD, MAFLD, NASH, MASH, fatty liver, non-alcoholic fatty liver",
    "nec": "necrotising enterocolitis, necrotizing enterocolitis",
    "obesity": "obese",
    "parkinsons": "PD, Parkinson",
    "psoriatic-arthritis": "PsA",
    "rheumatoid-arthritis": "RA",
    "type-1-diabetes": "T1D, T1DM, diabetes type 1, type I diabetes",
    "type-2-diabetes": "T2D, T2DM, diabetes type 2, type II diabetes",
    "ulcerative-colitis": "UC",
}
_SUFFIXES = ("disease", "syndrome", "disorder", "infection", "mellitus")


def _key(name: str) -> str:
    key = name_key(name)
    for suffix in _SUFFIXES:
        key = key.removesuffix(suffix)
    return key


_BY_KEY = {_key(one): name for name, others in _SPELLINGS.items() for one in (name, *others.split(", "))}


def usual_name(name: str) -> str:
    """The atlas's name for a disease if it has one, and else the same in its style."""
    return _BY_KEY.get(_key(name), "-".join(name.casefold().replace("_", " ").split()))


def disease_named(name: str, known: Sequence[str]) -> str:
    """The one of `known` that a user means."""
    by_key = {_key(disease): disease for disease in (*known, OTHER)}
    if disease := by_key.get(_key(usual_name(name))):
        return disease
    raise InputError(
        f"The atlas has no disease {name!r}. {suggestion(usual_name(name), known)} 'phenocast atlas list' "
        f"shows them all, and '--disease {OTHER}' borrows only what all diseases share."
    )


def group_of(disease: str) -> str:
    return next((group[0] for group in _GROUPS if disease in group), disease)
