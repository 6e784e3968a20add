"""What the names of columns mean. Each pattern matches a whole name, without case or punctuation."""

import re

from phenocast._util.keys import name_key

_ID = "(id|identifier|nbr|no|nr|num|number|code|key)"
_PERSON = "(subject|subj|patient|participant|person|individual|donor|volunteer)"

SUBJECT = re.compile(
    f"(host|study|unique)?{_PERSON}({_ID}|name)?|id{_PERSON}"
    f"|(pat|pt|child|infant|member|host|mouse|animal)id|usubjid|patientkey|pid|eid|mrn|medicalrecordnumber"
)
SAMPLE = re.compile(
    f"x?sample({_ID}|name|s)?|specimen{_ID}?|externalid|run(accession|id)?|id|rowname?s?"
    f"|(row|record|case|encounter|visit|admission|hadm|stay|icustay)id|(row|record|case|encounter|serial){_ID}"
)
ROW_LABEL = re.compile(r"(column|unnamed)\d+|index|level0|dim[01]")
FEATURE = re.compile(
    "x?(feature|otu|asv|zotu|taxon|taxa|clade|observation|gene)s?(id|name)?|name|species|genus"
    "|consensustaxonomy|classification|pathway.*|genefamily.*"
)
LINEAGE = re.compile("(consensus)?(taxonomy|lineage)|taxon|taxa|classification|cladename")
FEATURE_DETAIL = re.compile("(ncbi|clade)?tax(onomy|on)?ids?|confidence|(rep)?sequence|numotus|taxlevel")
BATCH = re.compile("study|site|hospital")
FOLD = re.compile(r"(cv|k)?fold\d*|split\d*")
ROW_TOTAL = re.compile("(grand|row)?totals?|sum|totalreads")
ABOUT_PEOPLE = re.compile("age(years)?|sex|gender|bmi|weight|height")
OUTCOME = re.compile("label|outcome|target|class|diagnosis|disease|status")


def means(pattern: re.Pattern[str], name: str) -> bool:
    return pattern.fullmatch(name_key(name)) is not None


def ends_in_id(name: str) -> bool:
    """True of "provider_id" and "wardID", but not of "uric_acid" or "opioid"."""
    return re.search(r"[\W_](id|ID|Id|nbr|NBR)$|[a-z](ID|Id)$", name) is not None
