"""The column names that exports use, and matching names without regard to case or spacing."""

import re
from collections.abc import Iterable

from reviewfit.config.specs import Source

# Within a tier no name is preferred: a file with two of them is ambiguous.
TEXT_TIERS = (
    "reviewtext reviewbody reviewcontent text review reviews body content comment comments "
    "feedback fulltext",
    "sentence message tweet description reviewdescription opinion bewertungstext rezension "
    "kommentar texte avis commentaire texto comentario reseña testo recensione 评论 отзыв",
)
LABEL_TIERS = (
    "rating ratings stars star overall score starrating reviewstars reviewrating reviewscore "
    "overallrating userrating sterne bewertung note étoiles estrellas puntuación voto 评分 оценка",
    "label labels sentiment polarity class classindex target liked recommended votedup",
)
TEXTS = tuple(frozenset(tier.split()) for tier in TEXT_TIERS)
LABELS = tuple(frozenset(tier.split()) for tier in LABEL_TIERS)
TITLE = re.compile("title|summary|headline|subject|titel|titre")
# Never the review: the seller's answer, and what describes the product or the author.
NOT_TEXT = re.compile("reply|response|answer|name$|author|address|url|link|location|categor")


def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def is_known(name: str, tiers: Iterable[frozenset[str]]) -> bool:
    """Whether a tier has the name, as it is or without a remark in brackets: `Rating (1-5)`."""
    bare = plain(re.sub(r"\(.*\)", "", name)) if len(name) < 80 else ""
    return any(bare in tier for tier in tiers)


def find(name: str, columns: Iterable[str]) -> str | None:
    """The column of that name: spelled exactly so, or else but for case and spacing."""
    columns = list(columns)
    if name in columns:
        return name
    return next((column for column in columns if plain(column) == (plain(name) or None)), None)


def roles(names: Iterable[str], source: Source) -> int:
    """How much these look like the fields of a review: 2 for a text, and 1 more for a label."""
    names = [name for name in names if len(name) < 200]
    keys = [*(source.text or ()), *([source.join.key] if source.join else ())]
    text = any(is_known(name, TEXTS) for name in names) or any(find(key, names) for key in keys)
    label = any(is_known(name, LABELS) for name in names) or find(source.label or "", names)
    return 2 * text + bool(label)
