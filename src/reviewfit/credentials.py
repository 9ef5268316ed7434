"""Keeping a URL's password and tokens out of everything that a run writes.

The plan knows a URL only in its concealed form. The whole URL is handed to the download
in memory, outside the parameters that Snakemake records.
"""

import hashlib
import re
from collections.abc import Iterable, Mapping
from urllib.parse import urlsplit

from reviewfit.errors import UserError
from reviewfit.paths import is_url, split_members

_HIDDEN = re.compile(r"hidden-[0-9a-f]{8}")
# Query parameters that only say which file is meant. Any other may be a token or a signature.
_HARMLESS = {
    "dl",
    "download",
    "export",
    "file",
    "format",
    "gid",
    "id",
    "raw",
    "ref",
    "v",
    "version",
}


def conceal(location: str) -> str:
    """The location, with `hidden-` and a digest for each part of a URL that may be secret.

    Another user or token may be sent another file, so the digests keep such URLs apart. A password
    enters no digest, which would let it be guessed. Concealing twice changes nothing more.
    """
    if not is_url(location):
        return location
    url = split_members(location)[0]
    try:
        parts = urlsplit(url)
        _ = parts.port
    except ValueError:
        raise UserError(
            "A URL in `path` is not a valid address. In a password, write / as %2F, ? as %3F, # as "
            "%23 and [ as %5B."
        ) from None
    user = "" if parts.username is None else f"{_hidden(parts.username)}@"
    host = parts.netloc.rpartition("@")[2]
    query = "?" + "&".join(map(_concealed_parameter, parts.query.split("&"))) if parts.query else ""
    return f"{parts.scheme}://{user}{host}{parts.path}{query}{location.removeprefix(url)}"


def _concealed_parameter(parameter: str) -> str:
    name, equals, value = parameter.partition("=")
    if name.lower() in _HARMLESS:
        return parameter
    if not equals:
        return _hidden(name)
    return f"{name}={_hidden('' if re.search('(?i)pass|pwd', name) else value)}"


def _hidden(secret: str) -> str:
    return secret if _HIDDEN.fullmatch(secret) else f"hidden-{_digest(secret)[:8]}"


def hidden_urls(locations: Iterable[str]) -> dict[str, str]:
    """The URLs among these that hold a secret, by their concealed forms."""
    urls = (split_members(location)[0] for location in locations)
    return {conceal(url): url for url in urls if conceal(url) != url}


def reveal(concealed: str, secrets: Mapping[str, str]) -> str:
    """The URL to request. `secrets` are what `hidden_urls` gave."""
    url = secrets.get(concealed, concealed)
    if _HIDDEN.search(url):
        raise UserError(
            f"{concealed} must be downloaded, but its password or token was left out of the saved "
            "config. Give the whole URL, as `path` or with `--config data=URL`."
        )
    return url


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
