import pytest
import yaml

import reviewfit
from reviewfit.config.experiments import presets
from reviewfit.config.specs import VocabSpec
from reviewfit.features import vocabulary
from reviewfit.features.profile import describe
from reviewfit.io.sample import sample_rows
from reviewfit.workflow.quickstart import starter
from reviewfit.workflow.quickstart.starter import starter_config
from reviewfit.workflow.stages import features


@pytest.mark.parametrize("keys", [{"ngrams": 3, "max_df": "20%"}, {"phrases": 25}])
def test_the_number_of_parts_changes_no_term_weight_or_profile(monkeypatch, keys):
    stars, texts = zip(*(row[:2] for row in sample_rows()[:400]), strict=True)
    profiles, sizes, models = [], [], []

    def collect(shards, partition, wording, order, *_):
        terms, lexicon = vocabulary.collect_terms(shards, partition, wording, order)
        spec = VocabSpec("none", "none", order, subwords=False, negation=False, ending=0)
        profiles.append(describe(terms, lexicon.spellings, spec))
        sizes.append([len(part.terms) for part in terms.chunks()][1:])
        return terms, lexicon

    monkeypatch.setattr(features, "collect_terms", collect)
    for parts in (1, 5):
        monkeypatch.setattr(vocabulary, "ngram_chunks", lambda _, parts=parts: parts)
        models.append(reviewfit.fit(texts, stars, lambda_=1e-3, **keys))
    assert models[0].features().equals(models[1].features())
    assert profiles[0] == profiles[1] and len(profiles[0].collocations) == 40
    assert sum(sizes[1]) == sizes[0][0] > 4 * max(sizes[1])


@pytest.mark.parametrize(("megabytes", "min_df"), [(0.1, 2), (200, 2), (1000, 5), (90_000, 51)])
def test_the_presets_keep_bigrams_at_every_size(megabytes, min_df):
    keys = presets(megabytes)["tfidf"].keys
    assert (keys["ngrams"], keys["features"], keys["min_df"]) == (2, "all", min_df)


def test_a_url_of_unknown_size_gets_the_terms_of_a_small_file():
    config = yaml.safe_load(starter_config(["http://127.0.0.1:9/r.csv"], "c.yaml", "out", {}))
    assert config["experiments"]["tfidf"] == presets(0)["tfidf"].keys


def test_bigrams_go_only_where_their_counts_would_not_fit(monkeypatch):
    monkeypatch.setattr(starter, "usable_megabytes", lambda: 2)
    config = starter_config(["builtin:sample"], "c.yaml", "out", {})
    assert "ngrams: 1  # 2 scores better" in config and "ngrams: 2" not in config
