"""A dataset's profile, and its tables."""

from collections.abc import Sequence

from reviewfit.files import Json
from reviewfit.report.cautions import copies_sentence
from reviewfit.report.formats import Table, markdown, markdown_text
from reviewfit.report.points import label, varying

_TERM_KEYS = ("ngrams", "phrases", "stopwords", "stem", "min_df", "max_df", "rare", "selection")
_LISTS = {"words": "reviews", "bigrams": "reviews", "collocations": "likelihood ratio"}


def make_profile(
    dataset: str, split: Json, vocabularies: Sequence[Json], fits: Sequence[tuple[Json, Json]]
) -> Json:
    """`fits` has the settings and facts of one fit for each set of features."""
    keys = (
        [key for key in varying([point for point, _ in fits]) if key in _TERM_KEYS] if fits else []
    )
    empty = [
        {"terms": label(point, keys), "features": fit["n_features"], "share": fit["empty_share"]}
        for point, fit in fits
    ]
    empty = list({(entry["terms"], entry["features"]): entry for entry in empty}.values())
    empty.sort(key=lambda entry: (entry["terms"], entry["features"]))
    return {"dataset": dataset, "split": split, "vocabularies": vocabularies, "empty": empty}


def wording_label(vocabulary: Json) -> str:
    keys = [key for key in ("stopwords", "stem") if vocabulary[key] != "none"]
    return label(vocabulary, keys) or "all words"


def account_table(profile: Json) -> Table:
    split = profile["split"]
    account = split["accounting"]
    rows = [["read", f"{account['read']:,}", ""]]
    for reason, count in account["dropped"].items():
        places = account["lines"].get(reason, [])
        if len(account["files"]) == 1:
            places = [place.partition(" of ")[0] for place in places]
        rows.append([f"dropped: {reason.replace('_', ' ')}", f"{count:,}", ", ".join(places)])
    rows.append(["kept", f"{account['kept']:,}", ""])
    rows += [[f"kept: {part}", f"{count:,}", ""] for part, count in split["sizes"].items()]
    encoding = f" ({account['encoding']})" if account["encoding"] else ""
    source = (
        f"Read as {account['format']}{encoding}, with the text in `{account['text']}` and the "
        f"label in `{account['label']}`. The median review has {split['median_length']:g} tokens."
    )
    notes = [source, copies_sentence(split), *account["notes"]]
    return Table("Rows", ["rows", "count", "first seen at"], rows, notes)


def vocabulary_tables(profile: Json) -> list[Table]:
    tables = []
    for vocabulary in profile["vocabularies"]:
        lists = [name for name in _LISTS if name in vocabulary]
        header = ["rank", *(title for name in lists for title in (name[:-1], _LISTS[name]))]
        rows = [[str(rank + 1)] for rank in range(max(len(vocabulary[name]) for name in lists))]
        for name in lists:
            cells = [[term, f"{value:,.0f}"] for term, value in vocabulary[name]]
            for rank, row in enumerate(rows):
                row += cells[rank] if rank < len(cells) else ["", ""]
        kinds = zip(vocabulary["distinct"], ("words", "bigrams", "trigrams"), strict=False)
        distinct = ", ".join(f"{count:,} distinct {kind}" for count, kind in kinds)
        note = (
            f"The training rows hold {distinct}. {vocabulary['rare_share']:.0%} of the words are "
            "in only one or two reviews."
        )
        tables.append(
            Table(f"Most frequent terms ({wording_label(vocabulary)})", header, rows, [note])
        )
    if profile["empty"]:
        rows = [
            [e["terms"] or "all", f"{e['features']:,}", f"{e['share']:.2%}"]
            for e in profile["empty"]
        ]
        tables.append(
            Table("Training reviews left with no feature", ["terms", "features", "share"], rows)
        )
    return tables


def profile_markdown(profile: Json) -> str:
    tables = [account_table(profile), *vocabulary_tables(profile)]
    return "\n".join(
        [f"# {markdown_text(profile['dataset'])}\n", *(markdown(t, 2) for t in tables)]
    )
