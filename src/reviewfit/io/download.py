"""Fetching a URL into a file, and asking its server whether the file has changed since."""

import gzip
import hashlib
import re
import ssl
import time
import zlib
from contextlib import suppress
from pathlib import Path

import requests
import urllib3

from reviewfit.credentials import conceal, reveal
from reviewfit.errors import UserError
from reviewfit.files import atomic
from reviewfit.progress import Progress, silent

PAUSES = (1.0, 3.0, 9.0)  # seconds before each further attempt
_LONGEST_PAUSE = 300  # seconds, however long the server asks for
_HEADERS = {"Accept-Encoding": "identity"}
_TIMEOUT = (15, 60)  # seconds to connect, and between bytes
_CHECK_TIMEOUT = 10  # seconds, when there is a copy to fall back on
_TEMPORARY_FAILURES = {408, 425, 429, 500, 502, 503, 504}
_PAGE = re.compile(rb"(?is)(?:\xef\xbb\xbf|\s|<!--.*?-->|<\?xml[^>]*>)*+<(?:!doctype )?html")


class _Interrupted(Exception):
    """A failure that may be temporary. Its arguments are the cause, and any requested pause."""


def download(
    url: str, target: Path, sha256: str | None, progress: Progress = silent
) -> dict[str, str]:
    """Download a file, and return the headers that `has_changed` needs.

    `target` appears only once the whole body has arrived, and matches `sha256` if that is given.
    """
    shown = conceal(url)
    with atomic(target) as scratch:
        for pause in (*PAUSES, None):
            try:
                digests, validators = _fetch(url, scratch, progress)
                break
            except _Interrupted as error:
                cause, *requested_pause = error.args
            if pause is None:
                raise UserError(
                    f"{shown} could not be downloaded in {len(PAUSES) + 1} attempts: {cause}. Try "
                    "again, or download it yourself and give the file as `path`."
                )
            progress(f"{cause}; trying again")
            time.sleep(min(max([pause, *requested_pause]), _LONGEST_PAUSE))
        if sha256 and sha256.strip().lower() not in digests:
            raise UserError(
                f"The download of {shown} has the checksum {digests[0]}, but `sha256` says "
                f"{sha256}. It was not kept."
            )
    return validators


def has_changed(url: str, validators: dict[str, str]) -> bool:
    """Return False if the server confirms that the file is the one that `download` fetched.

    Raise a UserError if the server cannot be asked. Some servers refuse HEAD, so this sends
    GET, and reads only the headers of the answer.
    """
    problem = f"{conceal(url)} could not be checked for changes"
    try:
        reveal(url, {})
    except UserError:
        raise UserError(f"{problem}: its password or token is not in the config.") from None
    try:
        with requests.get(url, headers=_HEADERS, stream=True, timeout=_CHECK_TIMEOUT) as response:
            if response.status_code != 200:
                answer = f"{response.status_code} {response.reason}"
                raise UserError(f"{problem}: the server answered {answer}.")
            return not validators or validators != _validators(response)
    except requests.RequestException:
        raise UserError(f"{problem}: the server could not be reached.") from None


def _validators(response: requests.Response) -> dict[str, str]:
    """Return the headers that identify a version of the file. Its length alone does not."""
    headers = response.headers
    if "ETag" in headers:
        return {"ETag": headers["ETag"]}
    if "Last-Modified" in headers:
        return {name: headers.get(name, "") for name in ("Last-Modified", "Content-Length")}
    return {}


def _fetch(url: str, scratch: Path, progress: Progress) -> tuple[list[str], dict[str, str]]:
    """Write the body to `scratch`, and return its checksums and the response's validators.

    `Content-Encoding: gzip` may describe the file or only the transfer. Such a body is stored as it
    came, and has two checksums: of the compressed and of the decompressed bytes.
    """
    shown, digests = conceal(url), []
    try:
        with requests.get(url, headers=_HEADERS, stream=True, timeout=_TIMEOUT) as response:
            answer = f"the server answered {response.status_code} {response.reason}"
            if response.status_code in _TEMPORARY_FAILURES:
                with suppress(urllib3.exceptions.InvalidHeader):
                    raise _Interrupted(answer, urllib3.Retry().get_retry_after(response.raw) or 0)
                raise _Interrupted(answer)
            if response.status_code != 200:
                raise UserError(f"{shown} could not be downloaded: {answer}. Check `path`.")
            packed = response.headers.get("Content-Encoding", "").lower().endswith("gzip")
            length = response.headers.get("Content-Length", "")
            total = f" of {int(length) / 1e6:,.0f}" if length.isdigit() else ""
            with scratch.open("wb") as file:
                for chunk in response.raw.stream(1 << 20, decode_content=not packed):
                    file.write(chunk)
                    progress(f"{file.tell() / 1e6:,.0f}{total} MB")
        for opener in [open, gzip.open][: 1 + packed]:
            with opener(scratch, "rb") as body:  # type: ignore[operator]
                start, _ = body.read(1 << 16), body.seek(0)
                digests.append(hashlib.file_digest(body, "sha256").hexdigest())
    except (requests.ConnectionError, requests.Timeout) as error:
        reason = getattr(error.args[0], "reason", None)  # urllib3's, around that of `ssl`
        if reason and any(isinstance(cause, ssl.SSLCertVerificationError) for cause in reason.args):
            raise UserError(f"The certificate of {shown} could not be verified.") from None
        raise _Interrupted("the connection failed, or the server did not answer") from None
    except requests.RequestException as error:
        raise UserError(f"{shown} cannot be fetched ({type(error).__name__}).") from None
    except (urllib3.exceptions.HTTPError, EOFError, gzip.BadGzipFile, zlib.error):
        raise _Interrupted("the transfer was cut short") from None
    if not start.strip() or _PAGE.match(start):
        sent = "a web page" if start.strip() else "nothing"
        raise UserError(f"{shown} sent {sent}. `path` needs the address of the file itself.")
    return digests, _validators(response)
