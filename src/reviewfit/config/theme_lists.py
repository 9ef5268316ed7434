"""Read and check theme lists, from a config, a separate file or an edited draft."""

import hashlib
import re
import sys
from pathlib import Path

import yaml

from reviewfit.config.values import as_list
from reviewfit.config.yaml_file import read_yaml
from reviewfit.errors import UserError

ThemeLists = dict[str, list[str]]  # each theme's words and phrases

AUTO = "auto"
PRAISE_SUFFIX = " (praise)"
OTHER = "(other)"  # the theme of a complaint that belongs to no theme
_EXAMPLE = "`noise: [nois*, loud*, thin walls]`"
_DRAFT_HEADING = """\
# reviewfit drafted these themes from the reviews. You can rename, merge, add and delete them.
# A list may hold words, phrases and example sentences. `nois*` matches "noise" and "noisy".
# A theme whose name ends in "(praise)" counts no complaints.
# Once you edit this file, reviewfit uses it as it is and never replaces it.
"""


def is_praise(theme: str) -> bool:
    return theme.endswith(PRAISE_SUFFIX)


def is_example(entry: str) -> bool:
    """Return True for an example sentence, which is not meant to occur word for word."""
    return len(entry.split()) > 2


def entries_of(lists: ThemeLists) -> list[tuple[int, str]]:
    """Return every entry with its theme's number. A name stands in for an empty list."""
    return [
        (number, entry)
        for number, (name, entries) in enumerate(lists.items())
        for entry in entries or [name.removesuffix(PRAISE_SUFFIX)]
    ]


def parse_themes(value: object) -> ThemeLists | str:
    """Validate the key `themes`, which is a mapping of lists, `auto` or a file name."""
    if isinstance(value, dict):
        return _parse_lists(value)
    if not isinstance(value, str | Path) or str(value).lower() in ("", "true", "false", "yes"):
        raise ValueError(f"it must be `auto`, a YAML file, or a mapping such as {_EXAMPLE}.")
    return str(value)


def _parse_lists(raw: dict[object, object]) -> ThemeLists:
    if not raw:
        raise ValueError(f"it needs at least one theme, such as {_EXAMPLE}.")
    if any(name is None or not str(name).strip() for name in raw):
        raise ValueError('a theme has no name. Put a name such as "null" in quotes.')
    if OTHER in raw:
        raise ValueError(f"the name `{OTHER}` is kept for complaints that belong to no theme.")
    return {str(name): _parse_entries(str(name), words) for name, words in raw.items()}


def _parse_entries(theme: str, words: object) -> list[str]:
    """Return a theme's entries. A string is split at commas, to allow `noise: loud, noisy`."""
    entries = as_list(words.split(",") if isinstance(words, str) else words) if words else []
    if any(isinstance(entry, dict | list | None) for entry in entries):
        raise ValueError(f"the theme `{theme}` must be a list of words and phrases: {_EXAMPLE}.")
    listed = [" ".join(str(entry).split()) for entry in entries]
    for entry in listed:
        if not all(re.fullmatch(r"\*?[^*]+\*?", word) for word in entry.split() or [""]):
            raise ValueError(
                f"the theme `{theme}` lists `{entry}`. It must be a word or a phrase, and `*` may "
                "stand only at the end or the start of a word."
            )
    return list(dict.fromkeys(listed))


def read_themes(path: Path) -> ThemeLists:
    raw = read_yaml(path, "themes")
    if isinstance(raw, dict) and list(raw) == ["themes"] and isinstance(raw["themes"], dict):
        raw = raw["themes"]  # copied from a config, with its key
    if not isinstance(raw, dict):
        raise UserError(f"{path} must hold a line for each theme, such as {_EXAMPLE}.")
    try:
        return _parse_lists(raw)
    except ValueError as error:
        raise UserError(f"In {path}, {error}") from None


def yaml_lines(lists: ThemeLists) -> str:
    return yaml.safe_dump(
        lists, allow_unicode=True, sort_keys=False, default_flow_style=None, width=sys.maxsize
    )


def draft_text(lists: ThemeLists) -> str:
    """Return the text of a draft file. Its last line is a checksum, which reveals any edit."""
    text = _DRAFT_HEADING + (yaml_lines(lists) if lists else "")
    return text + _checksum_line(text)


def read_draft(path: Path) -> ThemeLists:
    """Read a draft file, which may be empty, unlike a user's file of themes."""
    return read_themes(path) if read_yaml(path, "themes") else {}


def is_edited(draft: Path) -> bool:
    if not draft.is_file():
        return False
    lines = draft.read_text(encoding="utf-8", errors="replace").splitlines(keepends=True)
    return lines[-1:] != [_checksum_line("".join(lines[:-1]))]


def _checksum_line(text: str) -> str:
    return f"# draft {hashlib.sha256(text.encode()).hexdigest()[:12]}\n"
