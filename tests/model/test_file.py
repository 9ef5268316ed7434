"""A damaged model is refused."""

import os

import numpy as np
import pyarrow as pa
import pytest
from studies import ROOT

import reviewfit
from reviewfit.cli.main import main
from reviewfit.model import file

FIRST = ROOT / "tests/released/1.0.0/model.arrow"
TEXTS = ["The plot was wonderful", "dull and boring", ""]


@pytest.fixture
def saved(tmp_path):
    texts = [f"{word} international story {n}" for n in range(20) for word in ("dull", "fine")]
    model = reviewfit.fit(texts, [1, 5] * 20, stem="english", lambda_=0.01)
    model.save(tmp_path / "model.arrow")
    return tmp_path / "model.arrow"


def with_each_byte_changed(path, target):
    whole, random = path.read_bytes(), np.random.default_rng(0)
    for at in random.permutation(len(whole))[:1500]:
        damaged = bytearray(whole)
        damaged[at] ^= int(random.integers(1, 256))
        target.write_bytes(damaged)
        yield target


def test_every_changed_byte_is_refused(saved, tmp_path):
    for path in with_each_byte_changed(saved, tmp_path / "damaged.arrow"):
        with pytest.raises(reviewfit.UserError, match=r"damaged\.arrow"):
            reviewfit.load(path)


@pytest.mark.parametrize("kept", [0.01, 0.5, 0.999])
def test_a_truncated_model_is_called_damaged(saved, kept):
    saved.write_bytes(saved.read_bytes()[: int(kept * saved.stat().st_size)])
    with pytest.raises(reviewfit.UserError, match="is damaged"):
        reviewfit.load(saved)


def test_a_changed_byte_of_version_1_is_refused_or_leaves_a_model_that_runs(tmp_path):
    """That version has no checksum, so a changed weight cannot be known."""
    refused = 0
    for path in with_each_byte_changed(FIRST, tmp_path / "damaged.arrow"):
        try:
            model = reviewfit.load(path)
        except reviewfit.UserError:
            refused += 1
        else:
            with np.errstate(all="ignore"):
                assert model.predict(TEXTS).shape == (3,)
    assert refused > 100


def test_version_1_saves_in_the_newest_format_with_the_same_scores(tmp_path):
    first = reviewfit.load(FIRST)
    first.save(tmp_path / "again.arrow")
    again = reviewfit.load(tmp_path / "again.arrow")
    assert again.predict(TEXTS).tolist() == first.predict(TEXTS).tolist()
    header = pa.ipc.open_file(tmp_path / "again.arrow").schema.metadata[b"reviewfit"]
    assert header.startswith(b'{"format_version": 3')


def test_a_later_version_asks_for_an_upgrade(saved):
    saved.write_bytes(saved.read_bytes().replace(b'"format_version": 3', b'"format_version": 4'))
    with pytest.raises(reviewfit.UserError, match=r"format version 4.*Upgrade"):
        reviewfit.load(saved)


def test_a_model_is_whole_on_disk_before_it_has_its_name(saved, tmp_path, monkeypatch):
    seen, target = [], tmp_path / "copy.arrow"
    monkeypatch.setattr(
        os, "fsync", lambda fd: seen.append((os.fstat(fd).st_size, target.exists()))
    )
    reviewfit.load(saved).save(target)
    assert seen == [(saved.stat().st_size, False)]


def test_another_version_of_the_stemmer_is_warned_of(saved, monkeypatch, capsys):
    assert main(["explain", str(saved), "dull"]) == 0
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(file, "version", lambda name: "9.9")
    with pytest.warns(UserWarning, match=r"fitted with PyStemmer 3.*9\.9 is installed"):
        reviewfit.load(saved)
    assert main(["explain", str(saved), "dull"]) == 0
    assert capsys.readouterr().err.startswith("Warning: ")
