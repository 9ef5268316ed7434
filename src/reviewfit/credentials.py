"""Keep a URL's password and tokens out of everything that a run writes.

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
_HARMLESS = re.compile("dl|download|export|file|format|gid|id|raw|ref|v|version")


def conceal(location: str) -> str:
    """Replace each part of a URL that may be secret with `hidden-` and a digest.

    A server may send a different file to another user or token, so the digests keep such URLs
    distinct. A password is never hashed, as its digest would let it be guessed. Concealing a
    concealed URL changes nothing.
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
    user = "" if parts.username is None else f"{_hide(parts.username)}@"
    host = parts.netloc.rpartition("@")[2]
    query = "?" + "&".join(map(_conceal_parameter, parts.query.split("&"))) if parts.query else ""
    return f"{parts.scheme}://{user}{host}{parts.path}{query}{location.removeprefix(url)}"


def _conceal_parameter(parameter: str) -> str:
    name, equals, value = parameter.partition("=")
    if _HARMLESS.fullmatch(name.lower()):
        return parameter
    if not equals:
        return _hide(name)
    return f"{name}={_hide('' if re.search('(?i)pass|pwd', name) else value)}"


def _hide(secret: str) -> str:
    digest = hashlib.sha256(secret.encode()).hexdigest()[:8]
    return secret if _HIDDEN.fullmatch(secret) else f"hidden-{digest}"


def hidden_urls(locations: Iterable[str]) -> dict[str, str]:
    """Return the URLs that contain a secret, by their concealed forms."""
    urls = (split_members(location)[0] for location in locations)
    return {conceal(url): url for url in urls if conceal(url) != url}


def reveal(concealed: str, secrets: Mapping[str, str]) -> str:
    """Return the URL to request. `secrets` is the result of `hidden_urls`."""
    url = secrets.get(concealed, concealed)
    if _HIDDEN.search(url):
        raise UserError(
            f"{concealed} must be downloaded, but its password or token was left out of the saved "
            "config. Give the whole URL, as `path` or with `--config data=URL`."
        )
    return url
