"""Fetching a URL into a file, whole or not at all."""

import hashlib
import time
from pathlib import Path

import requests

from reviewfit.credentials import conceal
from reviewfit.errors import UserError
from reviewfit.files import atomic
from reviewfit.progress import Progress, silent

PAUSES = (1.0, 3.0, 9.0)  # seconds before each further attempt
_TIMEOUT = (15, 60)  # seconds to connect, and between bytes
_PASSING = {408, 425, 429, 500, 502, 503, 504}


class _Interrupted(Exception):
    """A failure that another attempt may not meet."""


def download(url: str, target: Path, sha256: str | None, progress: Progress = silent) -> None:
    """`target` appears only once the whole body has arrived, and matches `sha256` if given."""
    shown = conceal(url)
    with atomic(target) as scratch:
        for pause in (*PAUSES, None):
            try:
                digest = _fetch(url, shown, scratch, progress)
                break
            except _Interrupted as error:
                if pause is None:
                    raise UserError(
                        f"{shown} could not be downloaded in {len(PAUSES) + 1} attempts: {error}. "
                        "Try again, or download it yourself and give the file as `path`."
                    ) from None
                progress(f"{error}; trying again")
                time.sleep(pause)
        if sha256 and digest != sha256.strip().lower():
            raise UserError(
                f"The download of {shown} has the checksum {digest}, but `sha256` says {sha256}. "
                "It was not kept."
            )


def _fetch(url: str, shown: str, scratch: Path, progress: Progress) -> str:
    digest = hashlib.sha256()
    headers = {"Accept-Encoding": "identity"}
    try:
        with requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT) as response:
            _check_status(response, shown)
            length = response.headers.get("Content-Length", "")
            total = f" of {int(length) / 1e6:,.0f}" if length.isdigit() else ""
            with scratch.open("wb") as file:
                for chunk in response.iter_content(1 << 20):  # which raises on a short body
                    file.write(chunk)
                    digest.update(chunk)
                    progress(f"{file.tell() / 1e6:,.0f}{total} MB")
    except requests.exceptions.SSLError:
        raise UserError(f"The certificate of {shown} could not be verified.") from None
    except requests.Timeout:
        raise _Interrupted("the server did not answer") from None
    except requests.exceptions.ChunkedEncodingError:
        raise _Interrupted("the transfer was cut short") from None
    except requests.ConnectionError:
        raise _Interrupted("the connection failed") from None
    except requests.RequestException as error:
        raise UserError(f"{shown} cannot be fetched ({type(error).__name__}).") from None
    with scratch.open("rb") as file:
        start = file.read(256).lstrip().lower()
    if not start or start.startswith((b"<!doctype html", b"<html")):
        sent = "a web page" if start else "nothing"
        raise UserError(f"{shown} sent {sent}. `path` needs the address of the file itself.")
    return digest.hexdigest()


def _check_status(response: requests.Response, shown: str) -> None:
    answer = f"the server answered {response.status_code} {response.reason}"
    if response.status_code in _PASSING:
        raise _Interrupted(answer)
    if response.status_code != 200:
        raise UserError(f"{shown} could not be downloaded: {answer}. Check `path`.")
