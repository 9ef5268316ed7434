"""`reviewfit.sample`: reviews to try the library on."""

import io

import pandas as pd

from reviewfit.io.sample import sample_csv


def sample() -> pd.DataFrame:
    """The 4,000 synthetic book reviews of `builtin:sample`: rating, text, product and date."""
    return pd.read_csv(io.BytesIO(sample_csv()))
