from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pytest

from reviewfit import files, store
from reviewfit.errors import UserError
from reviewfit.record import Record


def test_an_interrupted_write_leaves_the_old_file_and_no_scrap(tmp_path):
    files.write_text(tmp_path / "a", "old")
    with pytest.raises(KeyboardInterrupt), files.atomic(tmp_path / "a") as scratch:
        scratch.write_text("half of the n")
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old"}


@dataclass(frozen=True)
class Numbers(Record):
    x: list[float]


READERS = (("table", store.read_table), ("document", Numbers.load))


@pytest.mark.parametrize("kept", [0, 0.5, 0.99])
def test_a_truncated_file_is_refused_with_the_cure(tmp_path, kept):
    store.write_table(tmp_path / "table", {"x": np.arange(1000)})
    Numbers([0.5] * 1000).save(tmp_path / "document")
    for name, read in READERS:
        whole = (tmp_path / name).read_bytes()
        (tmp_path / name).write_bytes(whole[: int(kept * len(whole))])
        with pytest.raises(UserError, match=f"{name} is damaged.*delete it"):
            read(tmp_path / name)


def test_a_newer_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(Record, "FORMAT_VERSION", 2)
        store.write_table(tmp_path / "table", {"x": np.arange(3)})
        Numbers([]).save(tmp_path / "document")
    for name, read in READERS:
        with pytest.raises(UserError, match=r"format version 2.*Upgrade"):
            read(tmp_path / name)


def test_a_record_keeps_every_float_and_is_checked_against_its_types(tmp_path):
    Numbers([0.1 + 0.2, np.inf, np.nan]).save(tmp_path / "document")
    np.testing.assert_array_equal(
        Numbers.load(tmp_path / "document").x, [0.1 + 0.2, np.inf, np.nan]
    )
    (tmp_path / "document").write_text('{"format_version": 1, "x": ["many"]}')
    with pytest.raises(UserError, match="damaged"):
        Numbers.load(tmp_path / "document")


@pytest.mark.parametrize("count", [1, 3, 40])
def test_stretches_of_compressed_files_are_equal_and_lose_no_row(tmp_path, count):
    table = pa.table({"text": list(map(str, range(25))), "number": range(25)})
    paths = [tmp_path / name for name in "abc"]
    for path, part in zip(paths, (table[:18], table[:0], table[18:]), strict=True):
        store.BatchStream(table.schema, part.to_batches(7), compression="zstd").save(path)
    stored = store.Batches.joined(list(map(store.Batches.load, paths)))
    stretches = [
        [text for batch in stored.share(number, count) for text in batch["text"].to_pylist()]
        for number in range(count)
    ]
    assert [text for stretch in stretches for text in stretch] == table["text"].to_pylist()
    assert np.ptp(list(map(len, stretches))) <= 1
    assert stored.take("text", np.array([0, 7, 18, 24])).to_pylist() == ["0", "7", "18", "24"]
    assert stored.only("number").table().to_pydict() == {"number": list(range(25))}
