import pytest
from studies import compute


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    grid = {
        "features": 300,
        "tf": "count",
        "penalty": "ridge",
        "lambda": 1e-3,
        "loss": ["squared", "logistic"],
    }
    return [str(folder / path) for path in compute(folder, {"e": grid}).model]
