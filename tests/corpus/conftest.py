import pytest
from corpus.saved_reviews import save


@pytest.fixture
def saved(tmp_path):
    """Saves text or bytes under a name that says nothing about the format."""
    return lambda content, name="reviews": save(tmp_path / name, content)


@pytest.fixture
def set_sizes(monkeypatch):
    """Sets the bytes of a head, a block and a batch, in every module that has its own copy."""

    def set_all(head, block, batch):
        monkeypatch.setattr("reviewfit.io.input_file.HEAD_BYTES", head)
        for module in ("input_file", "records", "formats.columnar"):
            monkeypatch.setattr(f"reviewfit.io.{module}.BLOCK_BYTES", block)
        monkeypatch.setattr("reviewfit.io.formats.delimited.SMALL_BLOCK", 0)
        monkeypatch.setattr("reviewfit.io.reading._SMALL_BATCH", batch)

    return set_all


@pytest.fixture
def small_blocks(set_sizes):
    """Makes a small file cross many blocks and batches, as a large one does."""
    set_sizes(head=600, block=97, batch=250)
