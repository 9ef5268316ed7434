"""Infer from the paths of files which ones to skip, and the part and class of the others."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from posixpath import basename, dirname
from urllib.parse import unquote

from reviewfit.config.specs import Source
from reviewfit.io.rows import NO_PART, PARTS, TEST, TRAIN

CLASS_COLUMN = "(class in the path)"
# aclImdb keeps each review in a separate file, named after its number and rating.
RATED_FILE = re.compile(r"(?:^|/)(?:pos|neg|unsup)/(\d{1,15})_(10|\d)\.txt$")
_CLASS_WORDS = (
    r"(?:pos|neg)(?:itive?s?|ative?s?)?|neu(?:tral)?|\d+.?stars?|unsup"
    r"|(?<![^/.])(?:good|bad|fresh|rotten)(?=(?:.?reviews?)?(?:[/.]|$))"  # not in a film's title
)
_NOT_DATA = re.compile(
    r"^(readme|licen[cs]e|copying|changelog|citation|snakefile)(\.\w+)?$|^(thumbs\.db|desktop\.ini)$|^~\$"
    r"|^_(success|(common_)?metadata|(committed|started)_\w+)$"
    r"|^(dataset[-_](infos?|metadata|dict)|state)\.json$|^cache-\w+\.arrow$"
    r"|\.(md|rst|pdf|docx?|html?|png|jpe?g|gif|svg|py|ipynb|sh|ya?ml|log|md5|sha256|sqlite)$",
    re.IGNORECASE,
)
_MULTI_DOMAIN = re.compile(r"(\w+)\.review(\.(gz|bz2|xz|zst))?$")


@dataclass(frozen=True)
class PathInfo:
    """The facts that a file's path gives about all of its rows."""

    part: int = NO_PART
    columns: Mapping[str, str] = field(default_factory=dict)  # its class, and `key=value/` folders
    one_review: bool = False  # the whole file is a single review
    rated: bool = False  # the file's name contains its rating


def files_to_skip(names: Sequence[str]) -> dict[str, str]:
    """Return the files that should not be read, each with the reason."""
    if len(names) < 2:
        return {}
    if rated := _rated_files(names):
        return {name: "not a review" for name in names if name not in rated}
    skipped = {name: "not data" for name in names if _NOT_DATA.search(basename(name))}
    kinds = {name: match[1] for name in names if (match := _MULTI_DOMAIN.match(basename(name)))}
    present = {(dirname(name), kind) for name, kind in kinds.items()}
    for name in names if kinds else ():  # Multi-Domain repeats its reviews in several files
        folder, file = dirname(name), basename(name)
        derived = file.startswith(("processed.review", "all_balanced.review"))
        if (folder, "all") in present and ".review" in file and kinds.get(name) != "all":
            skipped[name] = "overlaps all.review"
        elif derived and (folder, "positive") in present:
            skipped[name] = "overlaps positive.review and negative.review"
        elif file in ("stopwords", "summary.txt"):
            skipped[name] = "not data"
    return skipped


def describe_paths(names: Sequence[str], source: Source, archive: PathInfo) -> dict[str, PathInfo]:
    """Return the facts in each path, ignoring the leading folders that all the paths share.

    Paths give parts only if some say `train` and others `test`, and classes only if they name
    several. The members of an archive also inherit the facts in `archive`.
    """
    folders = zip(*(name.split("/")[:-1] for name in names), strict=False)
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, folders)))
    tails = {name: name.split("/", shared)[-1] for name in names}
    parts = {name: PARTS.get(_last_word("|".join(PARTS), tails[name]), TRAIN) for name in names}
    has_parts = TEST in parts.values() and any(_last_word("train(?:ing)?", tails[n]) for n in names)
    words = "|".join([*map(re.escape, source.classes), _CLASS_WORDS])
    rated = _rated_files(names)
    classes = {}
    for name in set(names) - rated:
        if word := _last_word(words, dirname(tails[name])) or _last_word(words, tails[name]):
            classes[name] = word
    classes = classes if len(set(classes.values())) > 1 else {}
    text_files = Counter((dirname(n), classes[n]) for n in classes if n[-4:].lower() == ".txt")

    def describe(name: str) -> PathInfo:
        part = parts[name] if has_parts else archive.part
        if name in rated:
            return PathInfo(part, one_review=True, rated=True)
        keys = re.findall(r"([^/=]+)=(?:__HIVE_DEFAULT_PARTITION__|([^/]*))/", tails[name])
        columns = {**archive.columns, **{unquote(key): unquote(value) for key, value in keys}}
        if name not in classes:
            return PathInfo(part, columns)
        # A file such as pos.txt has one review per line, but many text files have one review each.
        min_files = 2 if _last_word(words, dirname(tails[name])) else 10
        one_review = text_files[dirname(name), classes[name]] >= min_files and not source.format
        return PathInfo(part, {**columns, CLASS_COLUMN: classes[name]}, one_review)

    return {name: describe(name) for name in names}


def _rated_files(names: Sequence[str]) -> set[str]:
    """Return the names that contain a rating, or none if any rating contradicts its folder."""
    odd = any(re.search(r"pos/\d+_[0-4]\.txt$|neg/\d+_([7-9]|10)\.txt$", name) for name in names)
    return set() if odd else set(filter(RATED_FILE.search, names))


def _last_word(words: str, name: str) -> str:
    matches = re.findall(rf"(?i)(?<![^\W\d_])(?:{words})(?![^\W\d_])", name)
    return str(matches[-1].lower()) if matches else ""
