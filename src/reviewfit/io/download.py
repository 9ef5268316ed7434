"""Fetching a URL into a file, whole or not at all."""

import gzip
import hashlib
import re
import ssl
import zlib
from pathlib import Path

import requests
import urllib3
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt

from reviewfit.credentials import conceal
from reviewfit.errors import UserError
from reviewfit.files import atomic
from reviewfit.progress import Progress, silent

PAUSES = (1.0, 3.0, 9.0)  # seconds before each further attempt
_LONGEST_PAUSE = 300  # that a server may ask for
_TIMEOUT = (15, 60)  # seconds to connect, and between bytes
_PASSING = {408, 425, 429, 500, 502, 503, 504}
_PAGE = re.compile(rb"(?is)(?:\xef\xbb\xbf|\s|<!--.*?-->|<\?xml[^>]*>)*+<(?:!doctype )?html")


class _Interrupted(Exception):
    """A failure that another attempt may not meet: its cause, and the pause that was asked for."""


def download(url: str, target: Path, sha256: str | None, progress: Progress = silent) -> None:
    """`target` appears only once the whole body has arrived, and matches `sha256` if given."""

    def pause(state: RetryCallState) -> float:
        cause, *asked = state.outcome.exception().args  # type: ignore[union-attr]
        progress(f"{cause}; trying again")
        return float(min(max([(*PAUSES, 0)[state.attempt_number - 1], *asked]), _LONGEST_PAUSE))

    shown, attempts = conceal(url), len(PAUSES) + 1
    stop, retry = stop_after_attempt(attempts), retry_if_exception_type(_Interrupted)
    retrying = Retrying(stop=stop, retry=retry, wait=pause, reraise=True)
    with atomic(target) as scratch:
        try:
            digests = retrying(_fetch, url, shown, scratch, progress)
        except _Interrupted as error:
            raise UserError(
                f"{shown} could not be downloaded in {attempts} attempts: {error.args[0]}. Try "
                "again, or download it yourself and give the file as `path`."
            ) from None
        if sha256 and sha256.strip().lower() not in digests:
            raise UserError(
                f"The download of {shown} has the checksum {digests[0]}, but `sha256` says "
                f"{sha256}. It was not kept."
            )


def _fetch(url: str, shown: str, scratch: Path, progress: Progress) -> list[str]:
    """The body's checksums. `Content-Encoding: gzip` may be the file's or the transfer's.

    So such a body is kept as it came, is checked to its end, and has the checksums of both.
    """
    headers, digests = {"Accept-Encoding": "identity"}, []
    try:
        with requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT) as response:
            _check_status(response, shown)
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
    return digests


def _check_status(response: requests.Response, shown: str) -> None:
    answer = f"the server answered {response.status_code} {response.reason}"
    if response.status_code in _PASSING:
        try:
            raise _Interrupted(answer, urllib3.Retry().get_retry_after(response.raw) or 0)
        except urllib3.exceptions.InvalidHeader:
            raise _Interrupted(answer) from None
    if response.status_code != 200:
        raise UserError(f"{shown} could not be downloaded: {answer}. Check `path`.")
