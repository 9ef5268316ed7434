import gc
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

# BLAS keeps its threads, but idle ones sleep. Spinning, they take the core of the other test
# process. It reads this when numpy is first imported.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
# No test may use the Hugging Face hub or its cache, except through the fixture `real_hub`.
REAL_ENVIRONMENT = dict(os.environ)
_EMPTY_CACHE = tempfile.TemporaryDirectory()
os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_CACHE=_EMPTY_CACHE.name)
gc.set_threshold(20_000)  # most objects here are the libraries', which are never garbage

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

SLOW = ("tests/workflow/", "tests/api/", "tests/test_released.py", "tests/stages/")


def pytest_collection_modifyitems(items):
    """The slow files go first, so that the test processes end together."""
    items.sort(key=lambda item: not item.nodeid.startswith(SLOW))


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="module")
def no_figures():
    """For a module whose studies are run through Snakemake, and whose figures do not matter."""
    from studies import without_drawing

    with without_drawing():
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of real corpora and reference values beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder


@pytest.fixture(scope="session")
def real_hub():
    """The environment for a process that may download a real encoder."""
    return REAL_ENVIRONMENT


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a tiny encoder with random weights."""
    from tiny_bert import write_tiny_bert

    return write_tiny_bert(tmp_path_factory.mktemp("encoders") / "tiny")
