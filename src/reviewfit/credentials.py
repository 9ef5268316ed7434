"""Keeping a URL's password and tokens out of everything that a run writes.

The plan knows a URL only in its concealed form. The whole URL reaches the download in an
environment variable, which Snakemake does not record.
"""

import hashlib
import os
import re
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


def entrust(location: str) -> str:
    """Conceal a location, and let `reveal` find its URL in the processes that this one starts."""
    url = split_members(location)[0]
    if (concealed := conceal(url)) != url:
        os.environ[_variable(concealed)] = url
    return conceal(location)


def reveal(concealed: str) -> str:
    """The URL to request."""
    url = os.environ.get(_variable(concealed), concealed)
    if _HIDDEN.search(url):
        raise UserError(
            f"{concealed} must be downloaded, but its password or token was left out of the saved "
            "config. Give the whole URL, as `path` or with `--config data=URL`."
        )
    return url


def _variable(concealed: str) -> str:
    return f"REVIEWFIT_URL_{_digest(concealed)[:16]}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
