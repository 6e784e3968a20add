import numpy as np
import pytest
from numpy.testing import assert_allclose

import phenocast
from phenocast.explain import attribute
from phenocast.models.convolution import ConvolutionalClassifier
from phenocast.simulate.microbiome import simulate_microbiome

torch = pytest.importorskip("torch")


def test_it_learns_a_planted_signal_and_traces_it_to_the_taxa():
    data = simulate_microbiome(subjects=80, samples_per_subject=1, taxa=60, effect=2)
    settings = {"size": 12, "trials": 2, "epochs": 20}
    study = phenocast.train(
        data.table,
        data.metadata,
        target="diagnosis",
        recipe="deepinsight",
        settings=settings,
        folds=3,
        jobs=1,
    )
    traced = next(exhibit for exhibit in study.exhibits if exhibit.name.endswith("activated-taxa"))
    assert study.summary["recipes"]["deepinsight"]["auroc"]["estimate"] > 0.9
    assert traced.table["Taxon"].isin(data.truth["feature"]).mean() > 0.4  # twice what chance gives
    assert study.importance["feature"].head(8).isin(data.truth["feature"]).mean() > 0.6


def test_early_stopping_keeps_the_best_epoch_and_contributions_add_up():
    rng = np.random.default_rng(0)
    images, y = rng.uniform(size=(60, 64)) ** 4, np.arange(60) % 2
    model = ConvolutionalClassifier(learning_rate=0.02, epochs=200, patience=3, random_state=0).fit(images, y)
    found = attribute(model.export(), images[:5], images)
    assert model.epochs_ < 20
    assert_allclose(found.base + found.values.sum(axis=1), model.network_.apply(images[:5]), atol=1e-9)


def test_resnet_trains_from_a_folder_of_weights_and_predicts_without_it(tmp_path):
    from phenocast.forms.networks import ResNet50, weights_of

    torch.manual_seed(0)
    start = ResNet50()
    assert (
        sum(part.numel() for part in start.parameters()) == 25_557_032 - 999 * 2049
    )  # less the ImageNet head
    (tmp_path / "model.safetensors").write_bytes(weights_of(start))
    data = simulate_microbiome(subjects=8, samples_per_subject=1, taxa=30)
    settings = {"weights": str(tmp_path), "size": 64, "trials": 0, "epochs": 1}
    study = phenocast.train(
        data.table,
        data.metadata,
        target="diagnosis",
        recipe="deepinsight",
        effort="paper",
        settings=settings,
        holdout=0.5,
        jobs=1,
    )
    (tmp_path / "model.safetensors").unlink()
    assert study.model.predict(data.table)["probability"].between(0, 1).all()


def test_absent_weights_name_the_fix(tmp_path):
    with pytest.raises(phenocast.InputError, match="--set weights=FOLDER"):
        ConvolutionalClassifier("resnet50", str(tmp_path)).fit(np.ones((10, 64**2)), np.arange(10) % 2)
