"""What the names in a folder or archive say: which files to leave out, and what each holds."""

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
# aclImdb keeps each review in a file of its own, named after its number and rating.
RATED_FILE = re.compile(r"(?:^|/)(?:pos|neg|unsup)/(\d{1,15})_(10|\d)\.txt$")
_CLASS_WORDS = (
    r"(?:pos|neg)(?:itive?s?|ative?s?)?|neu(?:tral)?|\d+.?stars?|unsup"
    r"|(?<![^/.])(?:good|bad|fresh|rotten)(?=(?:.?reviews?)?(?:[/.]|$))"  # not as in a film's title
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
class Naming:
    """What a file's path says of all its rows."""

    part: int = NO_PART
    columns: Mapping[str, str] = field(default_factory=dict)  # its class, and each `key=value/`
    one_review: bool = False
    rated: bool = False  # by its name


def left_out(names: Sequence[str]) -> dict[str, str]:
    """The names that are not read, each with the reason."""
    if len(names) < 2:
        return {}
    if rated := _rated(names):
        return {name: "not a review" for name in names if name not in rated}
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


def namings(names: Sequence[str], given: Source, archive: Naming) -> dict[str, Naming]:
    """Only what tells the files apart counts. Members also have what their `archive`'s name says.

    There are parts if some names say `train` and others `test`, and classes if they say several.
    """
    folders = zip(*(name.split("/")[:-1] for name in names), strict=False)
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, folders)))
    own = {name: name.split("/", shared)[-1] for name in names}
    parts = {name: PARTS.get(_last("|".join(PARTS), own[name]), TRAIN) for name in names}
    split = TEST in parts.values() and any(_last("train(?:ing)?", n) for n in own.values())
    words = "|".join([*map(re.escape, given.classes), _CLASS_WORDS])
    rated = _rated(names)
    said = {n: _last(words, dirname(own[n])) or _last(words, own[n]) for n in set(names) - rated}
    classes = {name: word for name, word in said.items() if word}
    classes = classes if len(set(classes.values())) > 1 else {}
    texts = Counter(
        (dirname(name), classes[name]) for name in classes if name[-4:].lower() == ".txt"
    )

    def naming(name: str) -> Naming:
        part = parts[name] if split else archive.part
        if name in rated:
            return Naming(part, one_review=True, rated=True)
        keys = re.findall(r"([^/=]+)=(?:__HIVE_DEFAULT_PARTITION__|([^/]*))/", own[name])
        columns = {**archive.columns, **{unquote(key): unquote(value) for key, value in keys}}
        if name not in classes:
            return Naming(part, columns)
        # A few files such as pos.txt hold a review on each line; a folder of them holds one each.
        fewest = 2 if _last(words, dirname(own[name])) else 10
        single = texts[dirname(name), classes[name]] >= fewest and not given.format
        return Naming(part, {**columns, CLASS_COLUMN: classes[name]}, single)

    return {name: naming(name) for name in names}


def _rated(names: Sequence[str]) -> set[str]:
    """Those that hold their rating, unless any such number is at odds with its folder."""
    odd = any(re.search(r"pos/\d+_[0-4]\.txt$|neg/\d+_([7-9]|10)\.txt$", name) for name in names)
    return set() if odd else set(filter(RATED_FILE.search, names))


def _last(words: str, name: str) -> str:
    """The last of these words that stands in the name, with no other letter beside it."""
    found = re.findall(rf"(?i)(?<![^\W\d_])(?:{words})(?![^\W\d_])", name)
    return str(found[-1].lower()) if found else ""
