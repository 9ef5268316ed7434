"""The nodes from a dataset's files to a grid point's scores."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from reviewfit.config.grid import StudyConfig, dump
from reviewfit.config.keys import GridPoint
from reviewfit.files import Json
from reviewfit.paths import SAMPLE, is_url, short_name, split_members
from reviewfit.workflow.nodes import Node, node_name
from reviewfit.workflow.survey import Found, places_of, stop_file

_ONE_SHARD_MEGABYTES = 100
_SHARD_PAIR_MEGABYTES = 1200  # shards come in pairs, so that two cores share even a small corpus


@dataclass(frozen=True)
class Corpus:
    """A dataset's nodes, one of each kind for each shard."""

    label: str  # of the file, not of the dataset: renaming that reruns nothing
    megabytes: float
    reads: list[Node]
    tokens: list[Node]

    @property
    def token_inputs(self) -> Json:
        return {
            "tokens": [node["tokens"] for node in self.tokens],
            "dictionaries": [node["dictionary"] for node in self.tokens],
        }


@dataclass(frozen=True)
class Matrix:
    split: Node
    vocab: Node
    selection: Node
    counts: list[Node]

    @property
    def inputs(self) -> Json:
        return {
            "parts": self.split["parts"],
            "ranking": self.selection["ranking"],
            "counts": [node["counts"] for node in self.counts],
        }


@dataclass
class Fitting:
    """Each method returns a node, and adds it and its ancestors to `nodes` if they are new."""

    study: StudyConfig
    found: Mapping[str, Found]
    nodes: dict[tuple[str, str], Node] = field(default_factory=dict)
    _corpora: dict[str, Corpus] = field(default_factory=dict)
    _matrices: dict[tuple[Any, ...], Matrix] = field(default_factory=dict)

    def add(self, rule: str, name: str, settings: Json, inputs: Json, **facts: Any) -> Node:
        folder = str(PurePosixPath(self.study.output))
        node = Node(rule, name, folder, settings, inputs, **facts)
        return self.nodes.setdefault((rule, name), node)

    def keyed(self, rule: str, label: str, settings: Json, inputs: Json, **facts: Any) -> Node:
        return self.add(rule, node_name(label, settings, inputs), settings, inputs, **facts)

    def reading(self, places: list[str]) -> Json:
        """What ties a node to the user's files."""
        found = [self.found[place] for place in places]
        watched = [file for one in found for file in one.watched]
        return {"stamp": "".join(one.stamp for one in found), "watched": watched}

    def downloads(self, dataset: str) -> dict[str, Node]:
        """The download of each of the dataset's places that is a URL."""
        settings = self.study.datasets[dataset]
        places = [place for place in places_of(settings) if is_url(place)]
        digests = dict(zip(places, settings.sha256 or [], strict=False))
        nodes = {}
        for place in places:
            asked = {"url": split_members(place)[0], "sha256": digests.get(place)}
            size = self.found[place].megabytes
            nodes[place] = self.keyed("download", short_name(place), asked, {}, megabytes=size)
        return nodes

    def checksums(self, dataset: str) -> list[Node]:
        downloads, nodes = self.downloads(dataset), []
        for place in places_of(self.study.datasets[dataset]):
            inputs = {"download": downloads[place]["file"]} if place in downloads else {}
            facts = {**self.reading([place]), "megabytes": self.found[place].megabytes}
            if place != SAMPLE:
                nodes.append(
                    self.keyed("checksum", short_name(place), {"place": place}, inputs, **facts)
                )
        return nodes

    def corpus(self, dataset: str) -> Corpus:
        if dataset not in self._corpora:
            self._corpora[dataset] = self._corpus(dataset)
        return self._corpora[dataset]

    def _corpus(self, dataset: str) -> Corpus:
        settings, downloads = self.study.datasets[dataset], self.downloads(dataset)
        source = _pick(dump(settings), "path format encoding text label positive negative join")
        source |= _pick(dump(settings.split), "group time date_order column")
        found = [self.found[place] for place in settings.path]
        megabytes, plain = sum(f.megabytes for f in found), sum(f.plain_megabytes for f in found)
        pairs = math.ceil(plain / _SHARD_PAIR_MEGABYTES)
        shards = settings.shards or (2 * pairs if plain > _ONE_SHARD_MEGABYTES else 1)
        label, size = short_name(settings.path[0]), megabytes / shards
        inputs = {"downloads": [node["file"] for node in downloads.values()]}
        facts = self.reading(places_of(settings))
        reads, tokens = [], []
        for shard in range(shards):
            own = f"{label}-{shard + 1}of{shards}" if shards > 1 else label
            asked = {"source": source, "urls": list(downloads), "shard": shard, "shards": shards}
            reads.append(self.keyed("read", own, asked, inputs, megabytes=size, **facts))
            tokens.append(
                self.keyed("tokenize", own, {}, {"rows": reads[-1]["rows"]}, megabytes=size)
            )
        return Corpus(label, megabytes, reads, tokens)

    def split(self, dataset: str, resample: int) -> Node:
        settings, corpus = dump(self.study.datasets[dataset]), self.corpus(dataset)
        rules = _pick(settings, "balance sample min_tokens duplicates similarity")
        rules |= _pick(settings["split"], "test validation")
        rules |= {"seed": self.study.seed, "resample": resample}
        rules |= {f"by_{key}": bool(settings["split"][key]) for key in ("group", "time")}
        asked = {"labels": _pick(settings, "rating_scale neutral max_malformed"), "rules": rules}
        inputs = {name: [node[name] for node in corpus.reads] for name in ("rows", "facts")}
        inputs |= corpus.token_inputs
        return self.keyed("split", corpus.label, asked, inputs, megabytes=corpus.megabytes)

    def matrix(self, point: GridPoint, resample: int) -> Matrix:
        phrases = point.phrases if point.ngrams == 1 else 0  # else every bigram is a term already
        wording = {
            **_pick(dump(point), "stopwords stem"),
            "order": max(point.ngrams, 1 + bool(phrases)),
        }
        ranking = {**_pick(dump(point), "ngrams min_df max_df selection"), "phrases": phrases}
        key = (point.dataset, resample, point.rare, *wording.values(), *ranking.values())
        if key in self._matrices:
            return self._matrices[key]
        corpus, split = self.corpus(point.dataset), self.split(point.dataset, resample)
        label, size = corpus.label, corpus.megabytes * wording["order"]
        inputs = {"parts": split["parts"], **corpus.token_inputs}
        facts = self.reading(stop_file(point.stopwords))
        vocab = self.keyed("vocab", label, wording, inputs, megabytes=size, **facts)
        inputs = {"terms": vocab["terms"]}
        selection = self.keyed("selection", label, ranking, inputs, megabytes=size)
        counts = []
        for shard, tokens in enumerate(corpus.tokens):
            inputs = {"parts": split["parts"], "maps": vocab["maps"], "tokens": tokens["tokens"]}
            inputs["ranking"] = selection["ranking"]
            asked = {"shard": shard, "rare": point.rare}
            counts.append(self.keyed("count", label, asked, inputs, megabytes=size))
        self._matrices[key] = Matrix(split, vocab, selection, counts)
        return self._matrices[key]

    def fit(self, point: GridPoint, resample: int) -> Node:
        matrix = self.matrix(point, resample)
        asked = _pick(dump(point), f"{_DESIGN_KEYS} penalty lambda solver")
        asked["solving"] = _pick(dump(point), "tolerance max_iterations early_stopping")
        asked["solving"]["precondition"] = point.precondition or point.solver != "gd"
        asked["solving"]["seed"] = self.study.seed
        if point.lambda_ == 0:
            asked["penalty"] = "ridge"  # with lambda 0, every penalty is the same point
        if point.lambda_ == "tune":  # the least RMSE is the least squared loss
            metric = self.study.metric
            asked["tune_on"] = "loss" if metric is None or metric == "rmse" else metric
        inputs = {**matrix.inputs, "words": matrix.vocab["words"]}
        if str(point.lambda_).endswith("auto"):
            inputs["unpenalised"] = self.fit(unpenalised(point), resample)["facts"]
        unusual = [word for word in (point.scaling, point.loss) if word not in ("none", "squared")]
        kind = "".join(f"{word}-" for word in unusual)
        penalty = f"{point.penalty}-{point.lambda_}" if point.lambda_ else "plain"
        label = (
            f"{self.corpus(point.dataset).label}-{point.features}-{kind}{penalty}-{point.solver}"
        )
        return self.keyed("fit", label, asked, inputs, megabytes=matrix.vocab.megabytes)

    def evaluate(self, point: GridPoint, resample: int) -> Node:
        fit = self.fit(point, resample)
        inputs = {"scores": fit["scores"], "facts": fit["facts"], "parts": fit.inputs["parts"]}
        return self.add("evaluate", fit.name, {}, inputs, megabytes=fit.megabytes)

    def condition(self, point: GridPoint, resample: int) -> Node:
        matrix, label = self.matrix(point, resample), self.corpus(point.dataset).label
        asked = {**_pick(dump(point), _DESIGN_KEYS), "loss": "squared"}
        return self.keyed(
            "condition", label, asked, matrix.inputs, megabytes=matrix.vocab.megabytes
        )


_DESIGN_KEYS = "rare features tf scaling row_norm loss"


def unpenalised(point: GridPoint) -> GridPoint:
    return point.model_copy(update={"lambda_": 0.0})


def _pick(settings: Json, keys: str) -> Json:
    return {key: settings[key] for key in keys.split()}
