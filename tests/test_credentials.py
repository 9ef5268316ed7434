import os

import pytest
import yaml

from reviewfit.config.grid import read_study
from reviewfit.credentials import conceal, hidden_urls, reveal
from reviewfit.errors import UserError
from reviewfit.paths import short_name, split_members
from reviewfit.workflow.quickstart.starter import starter_config


@pytest.mark.parametrize(
    "location",
    [
        "https://ann:sEcReT@example.org/r.csv",
        "https://ann:sEcReT@example.org",
        "https://sEcReT@example.org/r.csv",
        "https://sEcReT:x-oauth-basic@example.org/r.csv",
        "HTTP://ann:sEcReT@sEcReT::sEcReT@[::1]:80/r.zip",
        "https://ann:sEcReT@example.org/r.zip::books/*.csv",
        "https://example.org/get?id=1&X-Amz-Signature=sEcReT/sEcReT::a.csv",
        "https://example.org/r.csv?sEcReT",
    ],
)
def test_a_secret_is_concealed_and_only_the_download_gets_it_back(location):
    url, members = split_members(conceal(location))
    assert "sEcReT" not in conceal(location) + short_name(conceal(location))
    assert conceal(conceal(location)) == conceal(location)
    with pytest.raises(UserError, match="left out"):
        reveal(url, {})
    assert "::".join(filter(None, [reveal(url, hidden_urls([location])), members])) == location


@pytest.mark.parametrize(
    "location",
    ["me:you@x.csv", "https://example.org/a@b/r.zip::x@y", "https://example.org/uc?id=1&dl=1"],
)
def test_a_place_without_secrets_stays_as_it_is(location):
    assert conceal(location) == location


@pytest.mark.parametrize(
    "url", ["http://h/get?token=sEcReT", "http://h/r.csv?sig=a/sEcReT", "http://ann:sEcReT@h"]
)
def test_the_dataset_of_a_starter_config_is_not_named_after_a_secret(url):
    before = dict(os.environ)
    config = yaml.safe_load(starter_config([url], "config.yaml", "results", {}))
    assert "sEcReT" not in str(read_study(config))
    assert os.environ == before


def test_a_complaint_about_the_config_repeats_no_url():
    datasets = {"d": {"path": "r.csv", "label": ["http://ann:sEcReT@h/r.csv"]}}
    with pytest.raises(UserError, match=r"datasets\.d\.label") as refusal:
        read_study({"datasets": datasets, "experiments": {"e": {}}})
    assert "sEcReT" not in str(refusal.value)


def test_another_user_or_token_is_another_file_and_another_password_is_not():
    def url(user="ann", password="1", token="a"):
        return conceal(f"https://{user}:{password}@example.org/?key={token}&password={password}")

    assert len({url(), url(user="bob"), url(token="b")}) == 3
    assert url(password="2") == url()


@pytest.mark.parametrize("password", ["sEc/ReT", "sEc#ReT", "sEc?ReT", "sEc[ReT"])
def test_a_password_that_breaks_its_url_is_refused_without_being_shown(password):
    with pytest.raises(UserError, match="%2F") as refusal:
        conceal(f"https://ann:{password}@example.org/r.csv")
    assert "sEc" not in str(refusal.value)
