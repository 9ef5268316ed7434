import contextlib
import functools
import hashlib
import io
import os
import tarfile
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
import yaml
from studies import (
    ROOT,
    computed,
    contents,
    jobs_in,
    opinionated,
    reviewfit_here,
    small_study,
    snakemake_here,
    stored,
    summary_of,
    write_config,
)

from reviewfit.corpus.partition import SplitReport
from reviewfit.errors import UserError
from reviewfit.io.download import download, has_changed

pytestmark = pytest.mark.usefixtures("no_figures")


@contextlib.contextmanager
def serving(folder, handler=SimpleHTTPRequestHandler):
    """Yield the address of a server on loopback, and the list of its requests and answers."""
    requests = []

    class Logging(handler):
        def log_request(self, code="-", size="-"):
            requests.append((self.command, int(code)))

    with HTTPServer(("127.0.0.1", 0), functools.partial(Logging, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


def records(count):
    record = (
        "<review>\n<rating>\n{}.0\n</rating>\n<review_text>\nbook {}\n</review_text>\n</review>\n"
    )
    return "".join(record.format(1 + 4 * (n % 2), n) for n in range(count)).encode()


def test_the_books_study_downloads_once_and_reads_only_its_member(tmp_path):
    """books.yaml as it is shipped, with the official host swapped for a server on loopback."""
    members = {"books/all.review": 60, "books/positive.review": 30, "dvd/all.review": 7}
    with tarfile.open(tmp_path / "unprocessed.tar.gz", "w:gz") as archive:
        for name, count in members.items():
            member = tarfile.TarInfo(f"sorted_data/{name}")
            member.size = len(records(count))
            archive.addfile(member, io.BytesIO(records(count)))
    config = yaml.safe_load((ROOT / "workflow/studies/books.yaml").read_text())
    with serving(tmp_path) as (address, _):
        official = config["datasets"]["books"]["path"]
        config["datasets"]["books"]["path"] = address + official[official.index("/unprocessed") :]
        write_config(tmp_path, config)
        assert jobs_in(snakemake_here(tmp_path, "--until", "split"))["download"] == 1
    assert SplitReport.load(stored(tmp_path / "results/books", "split")).accounting.read == 60
    remaining = jobs_in(snakemake_here(tmp_path, "-n"))
    assert (remaining["download"], remaining["evaluate"]) == (0, 4 + 2 * 8 + 2 * 7 + 6 + 1)


def test_a_changed_url_gives_new_models_and_an_unreachable_one_keeps_its_copy(tmp_path):
    opinionated(tmp_path / "r.csv")
    with serving(tmp_path) as (address, requests):
        write_config(tmp_path, small_study(path=f"{address}/r.csv"))
        assert jobs_in(snakemake_here(tmp_path, "-n"))["fit"] == 1
        assert requests == []
        reviewfit_here(tmp_path, "--until", "summary")
        first, models = summary_of(tmp_path / "results"), contents(tmp_path / "results/models")
        assert "up to date" in reviewfit_here(tmp_path, "--until", "summary")
        assert requests == [("GET", 200), ("GET", 200)]

        os.utime(tmp_path / "r.csv", (1e9, 1e9))  # the same content
        printed = snakemake_here(tmp_path, "results/summary.csv")
        assert (jobs_in(printed)["download"], computed(printed)) == (1, {})

        os.utime(opinionated(tmp_path / "r.csv", 230), (0, 0))
        reviewfit_here(tmp_path, "--until", "summary")
    second = summary_of(tmp_path / "results")
    assert second.n_train[0] > first.n_train[0]
    assert models.items() < contents(tmp_path / "results/models").items()
    printed = reviewfit_here(tmp_path, "--until", "summary")
    assert "the server could not be reached. The copy that was downloaded earlier" in printed
    assert summary_of(tmp_path / "results").equals(second)


def test_a_pinned_url_is_not_requested_again(tmp_path):
    opinionated(tmp_path / "r.csv")
    sha256 = hashlib.sha256((tmp_path / "r.csv").read_bytes()).hexdigest()
    with serving(tmp_path) as (address, requests):
        write_config(tmp_path, small_study(path=f"{address}/r.csv", sha256=sha256))
        assert jobs_in(snakemake_here(tmp_path, "--until", "read")) == {"download": 1, "read": 1}
        assert jobs_in(snakemake_here(tmp_path, "--until", "read")) == {}
    assert requests == [("GET", 200)]


@pytest.mark.parametrize("has_etag", [True, False])
def test_a_server_that_refuses_head_is_asked_with_get(tmp_path, has_etag):
    state = {"version": "1"}

    class Handler(SimpleHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(403)

        def do_GET(self):
            is_same = self.headers["If-None-Match"] == state["version"]
            self.send_response(state.get("status", 304 if is_same else 200))
            if has_etag:
                self.send_header("ETag", state["version"])
            self.end_headers()
            self.wfile.write(b"" if is_same else b"rating,text")

    with serving(tmp_path, Handler) as (address, _):
        validators = download(address, tmp_path / "copy", None)
        assert has_changed(address, validators) == (not has_etag)
        state["version"] = "2"
        assert has_changed(address, validators)
        state["status"] = 404
        with pytest.raises(UserError, match="the server answered 404"):
            has_changed(address, validators)
