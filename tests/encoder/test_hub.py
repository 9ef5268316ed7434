"""Downloading an encoder, and choosing one for `run FILE`. The hub is a server on loopback."""

import hashlib
import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pyarrow as pa
import pytest
import yaml
from huggingface_hub import constants, file_download
from studies import compute, write_reviews

from reviewfit import UserError
from reviewfit.config import encoders
from reviewfit.config.grid import read_study
from reviewfit.config.specs import EncoderSpec
from reviewfit.encoder.embedding import identify_encoder
from reviewfit.io.sample import sample_rows
from reviewfit.workflow.quickstart.encoder_choice import TextPreview, choose_encoder
from reviewfit.workflow.quickstart.starter import starter_config

COMMIT = "c" * 40


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        file = self.server.folder / self.path.rpartition("/")[2]
        error = (
            "RepoNotFound" if "/unknown/" in self.path else "EntryNotFound" * (not file.exists())
        )
        content = b"" if error else file.read_bytes()
        self.send_response(self.server.status or (404 if error else 200))
        headers = {"X-Repo-Commit": COMMIT, "ETag": hashlib.sha256(content).hexdigest()}
        for name, value in (
            headers | {"X-Error-Code": error, "Content-Length": len(content)}
        ).items():
            self.send_header(name, value)
        self.end_headers()
        return content

    def do_GET(self):
        content = self.do_HEAD()
        self.wfile.write(
            content[:1000] if self.server.cuts and "safetensors" in self.path else content
        )

    def log_message(self, *arguments):
        pass


def point_at(port, cache, monkeypatch):
    endpoint = f"http://127.0.0.1:{port}"
    template = endpoint + "/{repo_id}/resolve/{revision}/{filename}"
    settings = {"ENDPOINT": endpoint, "HUGGINGFACE_CO_URL_TEMPLATE": template}
    for name, value in (
        settings
        | {"HF_HUB_OFFLINE": False, "HF_HUB_DISABLE_TELEMETRY": True, "HF_HUB_CACHE": str(cache)}
    ).items():
        monkeypatch.setattr(constants, name, value)


@pytest.fixture
def hub(tiny, tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.folder = shutil.copytree(tiny, tmp_path / "served")
        server.requests, server.status, server.cuts = [], None, False
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        point_at(server.server_port, tmp_path / "cache", monkeypatch)
        yield server
        server.shutdown()


@pytest.fixture
def no_hub(tmp_path, monkeypatch):
    with socket.socket() as closed:  # bound, but not listening
        closed.bind(("127.0.0.1", 0))
        point_at(closed.getsockname()[1], tmp_path / "cache", monkeypatch)
        yield


@pytest.fixture
def reviews(tmp_path):
    return write_reviews(tmp_path / "r.csv", [row[:2] for row in sample_rows()[:120]])


def identify(name):
    return identify_encoder(EncoderSpec(name, 64, "int8", 2))


def default_config(path, encoder=None, download=True):
    return yaml.safe_load(starter_config([path], "config.yaml", "results", {}, encoder, download))


def test_the_first_use_announces_the_download_and_later_ones_need_no_hub(hub, capsys):
    assert identify("owner/tiny").name == f"owner/tiny@{COMMIT}"
    assert "Downloading the encoder owner/tiny (0 MB)" in capsys.readouterr().err
    assert {path.rpartition("/")[2] for path in hub.requests} == set(encoders.FILES)
    hub.requests.clear()
    assert identify("owner/tiny") == identify(f"owner/tiny@{COMMIT}")
    assert (hub.requests, capsys.readouterr().err) == ([], "")


def test_a_truncated_download_is_an_error_and_the_next_run_completes_it(hub, monkeypatch):
    monkeypatch.setattr(file_download.time, "sleep", lambda seconds: None)
    hub.cuts = True
    with pytest.raises(UserError, match="download of the encoder owner/tiny is incomplete"):
        identify("owner/tiny")
    hub.cuts = False
    assert identify("owner/tiny").dimensions == 32


def test_an_unsupported_model_is_refused_before_its_weights_are_downloaded(hub, tmp_path):
    (hub.folder / "config.json").write_text('{"model_type": "t5"}')
    with pytest.raises(UserError, match="`model_type: t5`"):
        identify("owner/tiny")
    assert list(tmp_path.glob("cache/**/*.safetensors")) == []


def test_a_missing_model_and_missing_weights_are_named(hub):
    with pytest.raises(UserError, match="`owner/unknown` is neither a folder nor a model"):
        identify("owner/unknown")
    (hub.folder / "model.safetensors").unlink()
    with pytest.raises(UserError, match=r"has no model\.safetensors.*can contain code"):
        identify("owner/tiny")


def test_a_pinned_encoder_must_have_the_pinned_weights(hub, monkeypatch):
    monkeypatch.setattr(encoders, "PINNED", [encoders.PinnedEncoder("owner/tiny", COMMIT, "0")])
    with pytest.raises(UserError, match="damaged or incomplete"):
        identify(encoders.with_revision("owner/tiny"))


def test_the_default_study_names_the_pinned_encoder_and_init_downloads_nothing(
    hub, reviews, tmp_path
):
    config = default_config(reviews, download=False)
    assert config["experiments"]["embedding"]["encoder"] == encoders.ENGLISH.name
    assert config["experiments"]["blend"]["blend"] == ["subwords", "nb-logistic", "embedding"]
    assert "note" not in config
    assert list(tmp_path.glob("cache/**/*.json")) == []


@pytest.mark.parametrize("status", [403, 503])
def test_a_hub_that_refuses_counts_as_unreachable(hub, reviews, status):
    hub.status = status
    assert "could not be reached" in default_config(reviews)["note"]


def test_without_the_hub_a_file_gets_words_and_a_note(
    no_hub, reviews, tmp_path, capsys, no_figures
):
    config = default_config(reviews)
    assert capsys.readouterr().err.splitlines() == [config["note"]]
    assert not any(point.has_encoder for point in read_study(config).points)
    experiments = {"tfidf": config["experiments"]["tfidf"]}
    compute(tmp_path / "out", experiments, config["datasets"], ["report"], note=config["note"])
    assert "hub could not be reached" in (tmp_path / "out/report.html").read_text()


def test_without_the_hub_an_encoder_that_was_asked_for_stops_the_run(no_hub, reviews, tmp_path):
    with pytest.raises(UserError, match="hub cannot be reached"):
        default_config(reviews, "owner/tiny")
    with pytest.raises(UserError, match="e5-small-v2` is neither a folder nor downloaded"):
        compute(tmp_path / "out", {"e": {"preset": "embedding"}}, {"d": {"path": reviews}})


def test_words_alone_and_the_sample_never_ask_the_hub(hub, reviews):
    for config in (default_config(reviews, "none"), default_config("builtin:sample")):
        assert "embedding" not in config["experiments"] and "note" not in config
    assert hub.requests == []


ENGLISH_TEXT = "The room was clean, but the staff were rude to us. "
GERMAN_TEXT = "Das Zimmer war sauber, aber das Personal war unfreundlich. "


@pytest.mark.parametrize(
    ("text", "rows", "expected"),
    [
        (ENGLISH_TEXT, 300, (0.2, encoders.ENGLISH.name, None)),
        (GERMAN_TEXT, 300, (0.2, encoders.MULTILINGUAL.name, None)),
        ("배송이 너무 느리고 품질도 별로예요", 300, (0.2, encoders.MULTILINGUAL.name, None)),
        (GERMAN_TEXT, 6000, (0.2, None, None)),
        # Each of these costs 264 tokens, so the budget allows 682.
        (ENGLISH_TEXT * 50, 680, (0.2, encoders.ENGLISH.name, None)),
        (ENGLISH_TEXT * 50, 1000, (0.2, encoders.ENGLISH.name, 500)),
        (ENGLISH_TEXT * 50, 2500, (0.1, encoders.ENGLISH.name, 400)),
        (ENGLISH_TEXT * 50, 4000, (0.2, None, None)),
    ],
    ids=range(8),
)
def test_the_choice_follows_the_language_and_the_budget(text, rows, expected, monkeypatch):
    monkeypatch.setattr("reviewfit.encoder.hub.encoder_folder", lambda name: None)
    preview = TextPreview(pa.array([text] * rows, pa.large_string()), rows, is_complete=True)
    choice = choose_encoder(preview, 0.2, None, download=True)
    assert (choice.test_share, choice.name, choice.train_size) == expected


@pytest.mark.parametrize(("negatives", "train_size"), [(300, 500), (30, None)])
def test_a_sample_must_have_enough_of_the_rarer_class(hub, tmp_path, negatives, train_size):
    rows = [(1 if n < negatives else 5, ENGLISH_TEXT * 25) for n in range(1000)]
    config = default_config(write_reviews(tmp_path / "r.csv", rows), download=False)
    assert config["experiments"].get("embedding", {}).get("train_size") == train_size
    assert ("embedding" in config["experiments"]) == bool(train_size)
