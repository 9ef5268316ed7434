"""A dataset's profile, and its tables of row counts and frequent terms."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from itertools import chain, zip_longest

from reviewfit.config.points import GridPoint
from reviewfit.config.specs import SelectionSpec, VocabSpec
from reviewfit.corpus.partition import SplitReport
from reviewfit.features.profile import VocabularyProfile
from reviewfit.record import Record
from reviewfit.report.prose.cautions import copies_sentence
from reviewfit.report.prose.points import label, varying_keys
from reviewfit.report.prose.reading import reading_sentence
from reviewfit.report.tables.formats import Table, markdown, markdown_text
from reviewfit.training.fit_report import FitReport

_TERM_KEYS = (
    *(field.name for spec in (VocabSpec, SelectionSpec) for field in fields(spec)),
    *("rare", "train_size", "refit"),
)


@dataclass(frozen=True, order=True)
class EmptyShare:
    """The share of training reviews that contain no term from one feature set."""

    terms: str
    features: int
    share: float


@dataclass(frozen=True)
class Profile(Record):
    """The contents of profiles/DATASET.json. Users read its keys, so do not rename the fields."""

    dataset: str
    split: SplitReport
    vocabularies: list[VocabularyProfile]
    empty: list[EmptyShare]


def empty_shares(fits: Sequence[tuple[GridPoint, FitReport]]) -> list[EmptyShare]:
    """Return the share of empty reviews for each feature set, from one fit of each."""
    keys = [key for key in varying_keys([point.values() for point, _ in fits]) if key in _TERM_KEYS]
    shares = {(label(p.values(), keys), fit.n_features or 0): fit.empty_share for p, fit in fits}
    return sorted(EmptyShare(*features, share) for features, share in shares.items())


def wording_label(vocabulary: VocabularyProfile) -> str:
    settings = {"stopwords": vocabulary.stopwords, "stem": vocabulary.stem}
    return label(settings, [key for key in settings if settings[key] != "none"]) or "all words"


def account_table(profile: Profile) -> Table:
    split, account = profile.split, profile.split.accounting
    rows = [["read", f"{account.read:,}", ""]]
    for reason, count in account.dropped.items():
        first_seen = ", ".join(account.first_seen(reason))
        rows.append([f"dropped: {reason.replace('_', ' ')}", f"{count:,}", first_seen])
    rows.append(["kept", f"{account.kept:,}", ""])
    rows += [[f"kept: {part}", f"{count:,}", ""] for part, count in asdict(split.sizes).items()]
    source = f"{reading_sentence(account)} The median review has {split.median_length:g} tokens."
    notes = [source, copies_sentence(split), *account.notes]
    return Table("Rows", ["rows", "count", "first seen at"], rows, notes)


def vocabulary_tables(profile: Profile) -> list[Table]:
    tables = list(map(_frequent_terms, profile.vocabularies))
    if profile.empty:
        rows = [[e.terms or "all", f"{e.features:,}", f"{e.share:.2%}"] for e in profile.empty]
        title = "Training reviews left with no feature"
        tables.append(Table(title, ["terms", "features", "share"], rows))
    return tables


def _frequent_terms(vocabulary: VocabularyProfile) -> Table:
    lists: dict[tuple[str, str], Sequence[tuple[str, float]]]
    lists = {("word", "reviews"): vocabulary.words}
    if vocabulary.order > 1:
        lists["bigram", "reviews"] = vocabulary.bigrams
        lists["collocation", "likelihood ratio"] = vocabulary.collocations
    columns = ([(term, f"{value:,.0f}") for term, value in terms] for terms in lists.values())
    by_rank = zip_longest(*columns, fillvalue=("", ""))
    rows = [[str(rank), *chain(*pairs)] for rank, pairs in enumerate(by_rank, 1)]
    kinds = zip(vocabulary.distinct, ("words", "bigrams", "trigrams"), strict=False)
    distinct = ", ".join(f"{count:,} distinct {kind}" for count, kind in kinds)
    note = (
        f"The training rows hold {distinct}. {vocabulary.rare_share:.0%} of the words are "
        "in only one or two reviews."
    )
    header = ["rank", *(title for titles in lists for title in titles)]
    return Table(f"Most frequent terms ({wording_label(vocabulary)})", header, rows, [note])


def profile_markdown(profile: Profile) -> str:
    tables = [account_table(profile), *vocabulary_tables(profile)]
    return "\n".join([f"# {markdown_text(profile.dataset)}\n", *(markdown(t, 2) for t in tables)])
