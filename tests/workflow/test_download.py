import functools
import io
import tarfile
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import yaml
from studies import ROOT, jobs_in, snakemake_here, stored, write_config

from reviewfit.corpus.partition import SplitReport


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
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        official = config["datasets"]["books"]["path"]
        local = f"http://127.0.0.1:{server.server_port}{official[official.index('/unprocessed') :]}"
        config["datasets"]["books"]["path"] = local
        write_config(tmp_path, config)
        threading.Thread(target=server.serve_forever).start()
        try:
            assert jobs_in(snakemake_here(tmp_path, "--until", "split"))["download"] == 1
        finally:
            server.shutdown()
    assert SplitReport.load(stored(tmp_path / "results/books", "split")).accounting.read == 60
    remaining = jobs_in(snakemake_here(tmp_path, "-n"))
    assert (remaining["download"], remaining["evaluate"]) == (0, 4 + 2 * 8 + 2 * 7 + 6 + 1)
