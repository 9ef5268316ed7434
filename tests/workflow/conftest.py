import shutil

import pytest
from studies import opinionated, small_study, snakemake_here, without_drawing, write_config


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    opinionated(folder / "r.csv")
    write_config(folder, small_study())
    with without_drawing():
        snakemake_here(folder)
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    """A working folder in which `small_study` has run."""
    return shutil.copytree(finished, tmp_path / "copy")
