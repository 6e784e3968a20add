"""The pages on R and on Snakemake run, where those programs are installed."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import biom
import h5py
import pandas as pd
import pytest

from phenocast.cli import main
from phenocast.simulate.microbiome import simulate_microbiome
from tests.io.test_formats import artifact

DOCS = Path(__file__).parents[1] / "docs"


def code(page, language):
    text = (DOCS / page).read_text(encoding="utf-8")
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with a `phenocast` on the PATH that runs this interpreter's."""
    (command := tmp_path / "bin" / "phenocast").parent.mkdir()
    command.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m phenocast "$@"\n')
    command.chmod(0o755)
    monkeypatch.setenv("PATH", f"{command.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def artifacts(folder):
    data = simulate_microbiome(60, 1, taxa=40, effect=2.0)
    ids = [f"{number:032x}" for number in range(len(data.table))]
    taxa = pd.DataFrame({"Feature ID": ids, "Taxon": data.table.index}).to_csv(sep="\t", index=False)
    for site, part in (("ours", slice(0, None, 2)), ("theirs", slice(1, None, 2))):
        (folder / site).mkdir()
        counts, metadata = data.table.iloc[:, part], data.metadata.iloc[part]
        with h5py.File(folder / "hdf5", "w") as file:
            biom.Table(counts.to_numpy(), ids, counts.columns).to_hdf5(file, "test")
        table = (folder / "hdf5").read_bytes()
        artifact(folder / site / "table.qza", "FeatureTable[Frequency]", "feature-table.biom", table)
        artifact(folder / site / "taxonomy.qza", "FeatureData[Taxonomy]", "taxonomy.tsv", taxa)
        rows = metadata[["sample_id", "diagnosis"]].to_csv(sep="\t", index=False, header=False)
        (folder / site / "metadata.tsv").write_text(f"sample-id\tdiagnosis\n#q2:types\tcategorical\n{rows}")
    return folder


def assert_finished(folder):
    assert len(pd.read_csv(folder / "results" / "scores.csv")) == 30
    assert (folder / "results" / "external" / "report.html").exists()


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_the_r_page(folder):
    simulate_microbiome(60, 1, taxa=40, effect=2.0).save("sim")
    Path("page.R").write_text(code("r.md", "r"))
    subprocess.run(["Rscript", "page.R"], check=True)
    assert len(pd.read_csv("scores.csv")) == 5


@pytest.mark.skipif(not shutil.which("snakemake"), reason="Snakemake is not installed")
def test_the_snakefile_runs_and_reruns(artifacts):
    Path("Snakefile").write_text(code("pipelines.md", "snakemake"))
    for again in ([], ["--forceall"]):
        subprocess.run(["snakemake", "--cores", "1", *again], check=True)
    assert_finished(artifacts)


def test_the_snakefiles_commands_run_without_snakemake(artifacts):
    for rule in code("pipelines.md", "snakemake").split("\nrule ")[1:]:
        declared, _, shell = rule.partition("shell:")
        files = {f"input.{name}": path for name, path in re.findall(r'(\w+)="(.*?)"', declared)}
        files |= {"output": re.search(r'output: .*?"(.*?)"', declared)[1], "threads": "1"}
        words = "".join(re.findall(r'"(.*?)"', shell)).split()[1:]
        with pytest.raises(SystemExit) as exit:
            main([files.get(word.strip("{}").removesuffix(":q"), word) for word in words])
        assert exit.value.code == 0
    assert_finished(artifacts)
