import gzip
import hashlib
import io
import json
import socket
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from corpus.saved_reviews import REVIEWS, WRITERS, read

from reviewfit.cli.main import main
from reviewfit.errors import UserError
from reviewfit.io.download import download

BODY = WRITERS["csv"](REVIEWS).encode()
WHOLE, CUT, BUSY = (200, BODY, 0), (200, BODY, 20), (503, b"", 0)
PACKED, GZIP = gzip.compress(BODY), ("Content-Encoding", "gzip")


@pytest.fixture
def serve(monkeypatch):
    """Starts a loopback server with answers to give in turn: status, body, bytes held, headers."""
    monkeypatch.setattr("reviewfit.io.download.PAUSES", (0, 0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    answers = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body, missing, *headers = answers.pop(0)
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **dict(headers)}.items():
                if value is not None:
                    self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body[: len(body) - missing])

        def log_message(self, *_):
            pass

    def start(*given):
        answers.extend(given)
        return f"http://127.0.0.1:{server.server_port}/file"

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield start
        server.shutdown()
    assert not answers


def test_a_download_is_tried_again_until_it_is_whole(serve, tmp_path):
    download(serve(BUSY, CUT, WHOLE), tmp_path / "file", hashlib.sha256(BODY).hexdigest().upper())
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [BODY]


@pytest.mark.parametrize(
    ("answers", "sha256", "cause"),
    [
        ([CUT] * 3, None, "in 3 attempts: the transfer was cut short"),
        ([(404, b"", 0)], None, "404"),
        ([WHOLE], "0" * 64, "`sha256` says"),
        ([(200, b"<!DOCTYPE html><html>Sign in", 0)], None, "a web page"),
        ([(200, b"\xef\xbb\xbf<!-- a\n -->\n<!-- b --><HTML>", 0)], None, "a web page"),
        ([(200, gzip.compress(b"<html>"), 0, GZIP)], None, "a web page"),
        ([(200, PACKED, 9, GZIP)] * 3, None, "cut short"),
        ([(200, PACKED, 9, GZIP, ("Content-Length", None))] * 3, None, "cut short"),
    ],
)
def test_a_broken_download_leaves_no_file(serve, tmp_path, answers, sha256, cause):
    with pytest.raises(UserError, match=cause) as refusal:
        download(serve(*answers) + "?token=secret", tmp_path / "file", sha256)
    assert not list(tmp_path.iterdir())
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("checked", [PACKED, BODY], ids=["the file is gzip", "the transfer is"])
def test_gzip_as_content_encoding_has_either_checksum(serve, tmp_path, checked):
    download(serve((200, PACKED, 0, GZIP)), tmp_path / "file", hashlib.sha256(checked).hexdigest())
    assert read(tmp_path / "file").reviews == REVIEWS


@pytest.mark.parametrize(("asked", "pause"), [(7, 7), (86400, 300), ("soon", 0)])
def test_retry_after_is_obeyed(serve, tmp_path, monkeypatch, asked, pause):
    pauses = []
    monkeypatch.setattr("reviewfit.io.download.time.sleep", pauses.append)
    download(serve((429, b"", 0, ("Retry-After", asked)), WHOLE), tmp_path / "file", None)
    assert pauses == [pause]


def test_a_dropped_handshake_is_tried_again(serve, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:

        def drop():
            for _ in range(3):
                with server.accept()[0] as connection:
                    connection.recv(1 << 16)

        threading.Thread(target=drop, daemon=True).start()
        with pytest.raises(UserError, match="in 3 attempts: the connection failed"):
            download(f"https://127.0.0.1:{server.getsockname()[1]}/", tmp_path / "file", None)


def test_an_archive_in_the_official_layout(serve, tmp_path, capsys):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as archive:
        for name in ("apparel/all", "books/positive", "books/all", "books/unlabeled", "dvd/all"):
            content = WRITERS["multidomain"](
                REVIEWS if name == "books/all" else REVIEWS[:1]
            ).encode()
            entry = tarfile.TarInfo(f"sorted_data/{name}.review")
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    answer = (200, gzip.compress(file.getvalue()), 0)
    download(serve(answer), tmp_path / "0", None)
    assert read(f"{tmp_path / '0'}::sorted_data/books/all.review").reviews == REVIEWS
    assert main(["inspect", f"{serve(answer)}::sorted_data/books", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["read"] == len(REVIEWS)
