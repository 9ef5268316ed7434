import pytest

import reviewfit


@pytest.fixture(scope="session")
def reviews():
    return reviewfit.sample().head(900).rename(columns={"rating": "stars", "text": "body"})
