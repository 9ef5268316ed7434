import pytest
from corpus.saved_reviews import save


@pytest.fixture
def saved(tmp_path):
    """Saves text or bytes under a name that says nothing about the format."""
    return lambda content, name="reviews": save(tmp_path / name, content)


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a small file cross many blocks, as a large one does."""
    monkeypatch.setattr("reviewfit.corpus.document.HEAD_BYTES", 600)
    monkeypatch.setattr("reviewfit.corpus.document.BLOCK_BYTES", 97)
