import pandas as pd

from reviewfit.cli.main import main


def assert_predict_repeats_the_study(folder, lists, out, run=main):
    """Check that `predict --themes` finds exactly the complaints of the study of r.csv."""
    model = folder / "results" / pd.read_csv(folder / "results/summary.csv").model[0]
    assert not run(["predict", *map(str, (model, folder / "r.csv", "--themes", lists, "-o", out))])
    scored = pd.read_csv(out).dropna(subset="themes")
    themes = scored.set_index("row").themes.str.split("; ").explode()
    tags = pd.read_parquet(folder / "results/themes/d-reviews.parquet")
    tags = tags[(tags.sentiment == "complaint") & (tags.theme != "(other)")]
    assert len(tags) and set(themes.items()) == set(zip(tags.id, tags.theme, strict=True))
