import numpy as np
import pytest

from reviewfit import files, store
from reviewfit.errors import UserError


def test_an_interrupted_write_leaves_the_old_file_and_no_scrap(tmp_path):
    files.write_text(tmp_path / "a", "old")
    with pytest.raises(KeyboardInterrupt), files.atomic(tmp_path / "a") as scratch:
        scratch.write_text("half of the n")
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old"}


@pytest.mark.parametrize("kept", [0, 0.5, 0.99])
def test_a_truncated_file_is_refused_with_the_cure(tmp_path, kept):
    store.write_table(tmp_path / "table", {"x": np.arange(1000)})
    files.write_json(tmp_path / "document", {"x": list(range(1000))})
    for name, read in (("table", store.read_table), ("document", files.read_json)):
        whole = (tmp_path / name).read_bytes()
        (tmp_path / name).write_bytes(whole[: int(kept * len(whole))])
        with pytest.raises(UserError, match=f"{name} is damaged.*delete it"):
            read(tmp_path / name)


def test_a_newer_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(files, "FORMAT_VERSION", files.FORMAT_VERSION + 1)
        store.write_table(tmp_path / "table", {"x": np.arange(3)})
        files.write_json(tmp_path / "document", {})
    for name, read in (("table", store.read_table), ("document", files.read_json)):
        with pytest.raises(UserError, match=r"format version 2.*Upgrade"):
            read(tmp_path / name)
