"""Coverage-guided fuzzing of one parser. Needs `pip install atheris`.

    python -m tests.fuzz TARGET [CORPUS_FOLDER] [libFuzzer's options, such as -max_total_time=600]

The run goes on after a failure. An input for each distinct one is saved in the corpus folder's `failures`.
"""

import gc
import sys
import tempfile
import traceback
from pathlib import Path
from types import FunctionType

import atheris

from tests.fuzz.targets import TARGETS

PARSERS = (
    *(f"phenocast.io.{name}" for name in ("tables", "clinical", "formats", "model_file", "matrix")),
    *(f"phenocast.records.{name}" for name in ("task", "vocabulary", "cells")),
    *(f"phenocast._util.{name}" for name in ("archive", "yaml_files")),
)
for found in gc.get_objects():
    if type(found) is FunctionType and str(found.__module__).startswith(PARSERS):
        atheris.instrument_func(found)

name, *options = sys.argv[1:]
target = TARGETS[name]
folder = Path(options.pop(0) if options and not options[0].startswith("-") else tempfile.mkdtemp())
corpus, failures = folder / name, folder / "failures"
for made in (corpus, failures):
    made.mkdir(parents=True, exist_ok=True)
for number, seed in enumerate(target.seeds):
    (corpus / f"seed-{number}").write_bytes(seed)
words = folder / f"{name}.dict"
words.write_text(
    "".join('"' + "".join(f"\\x{byte:02x}" for byte in word.encode()) + '"\n' for word in target.words)
)


def run(data):
    try:
        target.run(data)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        last = [frame for frame in frames if "site-packages" not in frame.filename][-1]
        saved = failures / f"{name}-{Path(last.filename).stem}-{last.lineno}-{type(error).__name__}"
        if not saved.exists():
            saved.write_bytes(data)
            saved.with_suffix(".txt").write_text(traceback.format_exc())


defaults = [
    f"-dict={words}",
    f"-artifact_prefix={failures}/",
    f"-max_len={target.size}",
    "-len_control=0",
    "-timeout=60",
]
atheris.Setup([sys.argv[0], str(corpus), *defaults, *options], run)
atheris.Fuzz()
