"""What the names in a folder or archive say: which files to leave out, and which part each is."""

import re
from collections.abc import Sequence
from itertools import takewhile
from posixpath import basename, dirname

from reviewfit.io.rows import NO_PART, PARTS, TEST, TRAIN

# aclImdb keeps each review in a file of its own, named after its number and rating.
REVIEW_FILE = re.compile(r"(?:^|/)(?:pos|neg|unsup)/(\d{1,15})_(\d+)\.txt$")
_NOT_DATA = re.compile(
    r"^(readme|licen[cs]e|copying|changelog|citation)(\.\w+)?$|^(~\$|_success$)"
    r"|^(thumbs\.db|desktop\.ini|dataset_infos?\.json|dataset-metadata\.json)$"
    r"|\.(md|rst|pdf|docx?|html?|png|jpe?g|gif|svg|py|ipynb|sh|ya?ml|log|md5|sha256|sqlite)$",
    re.IGNORECASE,
)
_MULTI_DOMAIN = re.compile(r"(\w+)\.review(\.(gz|bz2|xz|zst))?$")


def is_hidden(name: str) -> bool:
    return basename(name).startswith(".") or "__MACOSX/" in name


def left_out(names: Sequence[str]) -> dict[str, str]:
    """The names that are not read, each with the reason."""
    if len(names) < 2:
        return {}
    if any(REVIEW_FILE.search(name) for name in names):
        return {name: "not a review" for name in names if not REVIEW_FILE.search(name)}
    skipped = {name: "not data" for name in names if _NOT_DATA.search(basename(name))}
    kinds = {name: found[1] for name in names if (found := _MULTI_DOMAIN.match(basename(name)))}
    present = {(dirname(name), kind) for name, kind in kinds.items()}
    for name in names if kinds else ():
        folder, file = dirname(name), basename(name)
        derived = file.startswith(("processed.review", "all_balanced.review"))
        if (folder, "all") in present and ".review" in file and kinds.get(name) != "all":
            skipped[name] = "overlaps all.review"
        elif derived and (folder, "positive") in present:
            skipped[name] = "overlaps positive.review and negative.review"
        elif file in ("stopwords", "summary.txt"):
            skipped[name] = "not data"
    return skipped


def supplied_parts(names: Sequence[str]) -> dict[str, int]:
    """Each name's part, if some say `train` and others `test`. Else nothing."""
    folders = zip(*(name.split("/")[:-1] for name in names), strict=False)
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, folders)))
    parts = {name: _part(name.split("/", shared)[-1]) for name in names}
    return parts if {TRAIN, TEST} <= set(parts.values()) else {}


def _part(name: str) -> int:
    words = re.findall("[a-z]+", name.lower())
    return next((PARTS[word] for word in reversed(words) if word in PARTS), NO_PART)
