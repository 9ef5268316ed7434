"""The nodes from a dataset's files to a grid point's scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from reviewfit.config.experiments import Experiment
from reviewfit.config.grid import StudyConfig
from reviewfit.config.keys import BlendPoint, ExternalPoint, GridPoint, Point
from reviewfit.config.specs import (
    DesignSpec,
    ExternalSpec,
    FitSpec,
    LabelSpec,
    PoolSpec,
    SelectionSpec,
    Source,
    SplitSpec,
    TrainingRows,
    VocabSpec,
)
from reviewfit.paths import SAMPLE, is_url, short_name, split_members
from reviewfit.workflow.nodes import Node, Nodes, digest, names_by_rule, node_name
from reviewfit.workflow.sharding import Sharding, numbered
from reviewfit.workflow.specs import (
    BlendSpec,
    ChecksumSpec,
    CopiesSpec,
    CountSpec,
    DownloadSpec,
    PartitionSpec,
    ReadSpec,
    TermsSpec,
    TokenSpec,
)
from reviewfit.workflow.survey import Found, content_digest, stop_file

_SUBWORDS_AS_ORDERS = 3  # they cost about as much as so many further lengths of n-gram


@dataclass(frozen=True)
class CorpusNodes:
    reads: list[Node]
    tokens: list[Node]  # one for each shard
    megabytes: float


@dataclass(frozen=True)
class MatrixNodes:
    split: Node
    vocab: Node
    selection: Node
    counts: list[Node]


@dataclass
class Planner:
    """Each method returns a node, and adds it and its ancestors to `nodes` if they are new."""

    study: StudyConfig
    found: dict[str, Found]
    fold_names: Mapping[str, Sequence[str]]  # of the datasets whose folds are a column
    nodes: Nodes = field(default_factory=dict)
    _corpora: dict[str, CorpusNodes] = field(default_factory=dict)
    _splits: dict[tuple[str, int], Node] = field(default_factory=dict)
    _matrices: dict[tuple[object, ...], MatrixNodes] = field(default_factory=dict)
    _fits: dict[tuple[GridPoint, int], Node] = field(default_factory=dict)

    def add(
        self,
        rule: str,
        spec: object,
        parents: Sequence[Node],
        *,
        name: str | None = None,
        label: str = "",
        dataset: str = "",
        identity: object = None,
        locations: Sequence[str] = (),
        megabytes: float = 0.0,
    ) -> Node:
        """A node without a `name` is named by its `label` and its digest.

        The digest is of `identity`, if that is given in place of the spec. `locations` are the
        user's files that the job reads.
        """
        own = digest([rule, identity or spec, [parent.digest for parent in parents]])
        found = [self.found[location] for location in locations]
        node = Node(
            rule=rule,
            name=node_name(label, own) if name is None else name,
            digest=own,
            title=" ".join(filter(None, [rule, dataset, "" if label == rule else label or name])),
            spec=spec,
            parents=names_by_rule(parents),
            data=[one.input for one in found if one.input],
            megabytes=megabytes,
            open_ended=any(one.open_ended for one in found) or any(p.open_ended for p in parents),
        )
        return self.nodes.setdefault((rule, node.name), node)

    def folds(self, dataset: str) -> int:
        """0 if it has none."""
        return self.split_spec(dataset, 0).folds

    def resamples(self, experiment: Experiment, dataset: str) -> range:
        """The splits of a dataset that the experiment trains on."""
        return range(self.folds(dataset) or experiment.options.resamples)

    def splits_so_far(self, dataset: str) -> list[Node]:
        return [self._splits[key] for key in sorted(self._splits) if key[0] == dataset]

    def downloads(self, dataset: str) -> dict[str, Node]:
        """The download of each of the dataset's locations that is a URL."""
        keys = self.study.datasets[dataset]
        urls = [location for location in keys.locations if is_url(location)]
        checksums = dict(zip(urls, keys.sha256 or [], strict=False))
        return {
            url: self.add(
                "download",
                DownloadSpec(split_members(url)[0], checksums.get(url)),
                [],
                label=short_name(url),
                megabytes=self.found[url].megabytes,
            )
            for url in urls
        }

    def checksums(self, dataset: str) -> list[Node]:
        downloads, locations = self.downloads(dataset), self.study.datasets[dataset].locations
        return [
            self.checksum(location, [downloads[location]] if location in downloads else [], dataset)
            for location in locations
            if location != SAMPLE
        ]

    def checksum(self, location: str, download: Sequence[Node] = (), dataset: str = "") -> Node:
        return self.add(
            "checksum",
            ChecksumSpec(location, self.found[location].sha256),
            download,
            dataset=dataset,
            locations=[location],
            megabytes=self.found[location].megabytes,
        )

    def corpus(self, dataset: str) -> CorpusNodes:
        if dataset not in self._corpora:
            self._corpora[dataset] = self._corpus(dataset)
        return self._corpora[dataset]

    def _sharding(self, dataset: str) -> Sharding:
        keys = self.study.datasets[dataset]
        return Sharding.of([self.found[location] for location in keys.path], keys.shards)

    def reads(self, dataset: str, source: Source) -> list[Node]:
        keys, downloads = self.study.datasets[dataset], self.downloads(dataset)
        sharding, urls = self._sharding(dataset), {url: n.name for url, n in downloads.items()}
        declared = [location for location in keys.locations if self.found[location].input]
        # The content stands in for the paths, so that moving the data changes no name.
        content = replace(source, path=[content_digest(keys.path, self.found)], join=None)
        joined = keys.join and [keys.join.key, content_digest([keys.join.path], self.found)]
        purpose = "segments " * source.for_themes
        return [
            self.add(
                "read",
                ReadSpec(source, urls, declared, reader, sharding.readers),
                list(downloads.values()),
                label=(purpose + numbered(reader, sharding.readers)).strip(),
                dataset=dataset,
                identity=[content, joined, reader, sharding.readers],
                locations=keys.locations,
                megabytes=sharding.reader_megabytes,
            )
            for reader in range(sharding.readers)
        ]

    def _corpus(self, dataset: str) -> CorpusNodes:
        keys, sharding = self.study.datasets[dataset], self._sharding(dataset)
        reads = self.reads(dataset, Source.of(keys))

        def tokens(shard: int) -> Node:
            stretch = (0, 1) if sharding.one_to_one else (shard, sharding.shards)
            return self.add(
                "tokenize",
                TokenSpec(keys.tokenizer, *stretch),
                [reads[shard]] if sharding.one_to_one else reads,
                label=numbered(shard, sharding.shards),
                dataset=dataset,
                megabytes=sharding.megabytes / sharding.shards,
            )

        return CorpusNodes(reads, list(map(tokens, range(sharding.shards))), sharding.megabytes)

    def split(self, dataset: str, resample: int) -> Node:
        if (dataset, resample) not in self._splits:
            self._splits[dataset, resample] = self._split(dataset, resample)
        return self._splits[dataset, resample]

    def split_spec(self, dataset: str, resample: int) -> SplitSpec:
        keys, names = self.study.datasets[dataset], self.fold_names.get(dataset, ())
        return SplitSpec.of(keys, self.study.seed, resample, names)

    def _split(self, dataset: str, resample: int) -> Node:
        corpus, labels = self.corpus(dataset), LabelSpec.of(self.study.datasets[dataset])
        spec, size = PartitionSpec(labels, self.split_spec(dataset, resample)), corpus.megabytes
        parents = [*corpus.reads, *corpus.tokens, self.copies(dataset, labels, spec.split.pool)]
        return self.add("split", spec, parents, dataset=dataset, megabytes=size)

    def copies(self, dataset: str, labels: LabelSpec, pool: PoolSpec) -> Node:
        corpus, spec = self.corpus(dataset), CopiesSpec(labels, pool)
        parents = [*corpus.reads, *corpus.tokens]
        return self.add("copies", spec, parents, dataset=dataset, megabytes=corpus.megabytes)

    def matrix(self, point: GridPoint, resample: int) -> MatrixNodes:
        specs = VocabSpec.of(point), SelectionSpec.of(point), TrainingRows.of(point)
        key = (point.dataset, resample, *specs, point.rare)
        if key not in self._matrices:
            self._matrices[key] = self._matrix(point, resample)
        return self._matrices[key]

    def _matrix(self, point: GridPoint, resample: int) -> MatrixNodes:
        dataset, spec, stop_lists = point.dataset, VocabSpec.of(point), stop_file(point.stopwords)
        corpus, split = self.corpus(dataset), self.split(dataset, resample)
        size = corpus.megabytes * (spec.order + _SUBWORDS_AS_ORDERS * spec.subwords)
        rows = TrainingRows.of(point)
        vocab = self.add(
            "vocab",
            TermsSpec(spec, self.study.datasets[dataset].tokenizer, rows),
            [split, *corpus.tokens],
            dataset=dataset,
            identity=[spec, rows, content_digest(stop_lists, self.found)],
            locations=stop_lists,
            megabytes=size,
        )
        ranking = SelectionSpec.of(point)
        selection = self.add("selection", ranking, [vocab], dataset=dataset, megabytes=size)
        counts = [
            self.add(
                "count",
                CountSpec(shard, point.rare, rows),
                [split, vocab, selection, tokens],
                dataset=dataset,
                megabytes=size,
            )
            for shard, tokens in enumerate(corpus.tokens)
        ]
        return MatrixNodes(split, vocab, selection, counts)

    def fit(self, point: GridPoint, resample: int) -> Node:
        if (point, resample) not in self._fits:
            matrix = self.matrix(point, resample)
            spec = FitSpec.of(point, self.study.seed, self.study.metric)
            parents = [matrix.split, matrix.vocab, matrix.selection, *matrix.counts]
            if point.refit:
                parents.append(self.fit(point.before_refit(), resample))
            elif spec.auto_factor:
                parents.append(self.fit(point.unpenalised(), resample))
            self._fits[point, resample] = self.add(
                "fit",
                spec,
                parents,
                label=_model_label(point),
                dataset=point.dataset,
                megabytes=matrix.vocab.megabytes,
            )
        return self._fits[point, resample]

    def blend(self, point: BlendPoint, resample: int) -> Node:
        members, parents = [], [self.split(point.dataset, resample)]
        for name in point.blend:
            grid = [
                own for own in self.study.experiments[name].grid if own.dataset == point.dataset
            ]
            fits = [self.fit(own, resample) for own in grid]
            members.append((name, [fit.name for fit in fits]))
            parents += [
                *fits,
                *(self.evaluate(self.fit(own, resample), own, resample) for own in grid),
            ]
        spec, size = BlendSpec(members, self.study.metric or "auc"), parents[1].megabytes
        return self.add(
            "blend", spec, parents, label=_model_label(point), dataset=point.dataset, megabytes=size
        )

    def external(self, point: ExternalPoint, resample: int, experiment: Experiment) -> Node:
        path, split = point.external.path, self.split(point.dataset, resample)
        spec = ExternalSpec(
            path=path,
            dataset=point.dataset,
            alone=len({own.dataset for own in experiment.points}) == 1,
            resamples=len(self.resamples(experiment, point.dataset)),
            unit=point.external.scores,
            pretrained=point.external.pretrained,
        )
        return self.add(
            "external",
            spec,
            [split],
            label=short_name(path),
            dataset=point.dataset,
            identity=replace(spec, path=content_digest([path], self.found)),
            locations=[path],
            megabytes=split.megabytes,
        )

    def model(self, point: GridPoint | BlendPoint, resample: int) -> Node:
        if isinstance(point, BlendPoint):
            return self.blend(point, resample)
        return self.fit(point, resample)

    def scores(self, point: Point, experiment: Experiment) -> list[Node]:
        """The node that scores the held-out rows, for each split."""
        resamples = self.resamples(experiment, point.dataset)
        if isinstance(point, ExternalPoint):
            return [self.external(point, resample, experiment) for resample in resamples]
        return [self.model(point, resample) for resample in resamples]

    def evaluate(self, scores: Node, point: Point, resample: int) -> Node:
        return self.add(
            "evaluate",
            None,
            [scores, self.split(point.dataset, resample)],
            name=scores.name,
            label=_model_label(point),
            dataset=point.dataset,
            megabytes=scores.megabytes,
        )

    def condition(self, point: GridPoint, resample: int) -> Node:
        matrix = self.matrix(point, resample)
        return self.add(
            "condition",
            replace(DesignSpec.of(point), loss="squared"),
            [matrix.split, matrix.selection, *matrix.counts],
            dataset=point.dataset,
            megabytes=matrix.vocab.megabytes,
        )


def _model_label(point: Point) -> str:
    if isinstance(point, BlendPoint):
        return "blend"
    if isinstance(point, ExternalPoint):
        return short_name(point.external.path)
    unusual = [word for word in (point.scaling, point.loss) if word not in ("none", "squared")]
    rows = [f"n{point.train_size}"] * (point.train_size != "all") + ["refit"] * point.refit
    penalty = [point.penalty, str(point.lambda_)] if point.lambda_ else ["plain"]
    return "-".join([str(point.features), *unusual, *rows, *penalty, point.solver])
