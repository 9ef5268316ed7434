"""The sequence of steps from a dataset's files to a point's scores.

A study turns these nodes into Snakemake jobs, and `reviewfit.fit` runs them in memory.
"""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from reviewfit.config.choices import Rare
from reviewfit.config.encoders import short_encoder_name
from reviewfit.config.experiments import Experiment
from reviewfit.config.grid import StudyConfig
from reviewfit.config.points import BlendPoint, ExternalPoint, GridPoint, Point
from reviewfit.config.specs import (
    DesignSpec,
    EncoderSpec,
    ExternalSpec,
    FitSpec,
    LabelSpec,
    PoolSpec,
    SelectionSpec,
    Source,
    SplitSpec,
    TrainingRows,
    VocabSpec,
    from_keys,
)
from reviewfit.paths import is_url, short_name, split_members
from reviewfit.workflow.plan import specs
from reviewfit.workflow.plan.nodes import Node, Nodes, digest, file_label
from reviewfit.workflow.plan.survey import (
    Sharding,
    Survey,
    content_digest,
    embedding_shards,
    encoder_files,
    stop_list_files,
)

_SUBWORDS_AS_ORDERS = 3  # subwords cost about as much as three more lengths of n-gram
_EMBEDDING_GROWTH = 30  # a fit of embeddings needs as much memory as one of 30 times the text
_COVARIATE_GROWTH = 3  # a fit with covariates copies the counts, in a wider type


@dataclass
class Planner:
    """Builds nodes. A method adds the nodes that it returns, and their ancestors, to `nodes`."""

    study: StudyConfig
    infos: Survey
    fold_names: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by dataset
    fixed_split: SplitSpec | None = None  # for `reviewfit.fit`, whose split has no test rows
    nodes: Nodes = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Points share most of their nodes, and a study may have thousands of points.
        for method in ("corpus", "split", "_counts", "_embeddings", "fit"):
            setattr(self, method, functools.cache(getattr(self, method)))

    def add(
        self,
        rule: str,
        spec: object,
        parents: Sequence[Node],
        *,
        name: str | None = None,
        label: str = "",
        dataset: str | None = None,
        identity: object = None,
        locations: Sequence[str] = (),
        megabytes: float | None = None,
    ) -> Node:
        """Add a node, unless an equal one exists.

        name: a fixed name. Without it, the name is the `label` followed by the node's digest.
        identity: what the digest covers in place of the spec, if the spec contains paths.
        locations: the user's files that the job reads.
        dataset, megabytes: by default, a node without a fixed name has its largest parent's.
        """
        largest = max(parents if name is None else (), key=lambda p: p.megabytes, default=None)
        if dataset is None:
            dataset = largest.dataset if largest else ""
        if megabytes is None:
            megabytes = largest.megabytes if largest else 0.0
        node_digest = digest([rule, identity or spec, [parent.digest for parent in parents]])
        infos = [self.infos[location] for location in locations]
        contents = {sha256 for info in infos for sha256 in info.sha256.values()}
        contents |= {parent.data_digest for parent in parents}
        parent_names: dict[str, list[str]] = {}
        for parent_rule, parent_name in dict.fromkeys((p.rule, p.name) for p in parents):
            parent_names.setdefault(parent_rule, []).append(parent_name)
        node = Node(
            rule=rule,
            name="-".join(filter(None, [file_label(label), node_digest])) if name is None else name,
            digest=node_digest,
            data_digest=digest(sorted(contents)) if len(contents) != 1 else contents.pop(),
            dataset=dataset,
            title=" ".join(filter(None, [rule, dataset, "" if label == rule else label or name])),
            spec=spec,
            parents=parent_names,
            data=[info.input for info in infos if info.input],
            megabytes=megabytes,
            uses_unhashed_file=any(info.unhashed for info in infos)
            or any(parent.uses_unhashed_file for parent in parents),
        )
        return self.nodes.setdefault((rule, node.name), node)

    def parents(self, node: Node, rule: str) -> list[Node]:
        return [self.nodes[rule, name] for name in node.parents.get(rule, [])]

    def resamples(self, experiment: Experiment, dataset: str) -> range:
        """Return the numbers of the dataset's splits that the experiment uses.

        A dataset that is only tested on is not resampled, because it may come with a fixed split.
        """
        repetitions = experiment.options.resamples if dataset in experiment.datasets else 1
        return range((self.split_spec(dataset, 0).folds or 1) * repetitions)

    def downloads(self, dataset: str) -> dict[str, Node]:
        """Return a node for each of the dataset's locations that is a URL."""
        keys = self.study.datasets[dataset]
        urls = list(filter(is_url, keys.locations))
        checksums = dict(zip(urls, keys.sha256 or [], strict=False))
        nodes = {}
        for url in urls:
            spec = specs.DownloadSpec(split_members(url)[0], checksums.get(url))
            size = self.infos[url].megabytes
            nodes[url] = self.add("download", spec, [], label=short_name(url), megabytes=size)
        return nodes

    def _sharding(self, dataset: str) -> Sharding:
        keys = self.study.datasets[dataset]
        return Sharding.of([self.infos[location] for location in keys.path], keys.shards)

    def reads(self, dataset: str, source: Source) -> list[Node]:
        keys, downloads = self.study.datasets[dataset], self.downloads(dataset)
        sharding, urls = self._sharding(dataset), {url: n.name for url, n in downloads.items()}
        declared = [location for location in keys.locations if self.infos[location].input]
        # The digest covers the content and not the paths, so that moving the data changes no name.
        content = replace(source, path=[content_digest(keys.path, self.infos)], join=None, by=None)
        joined = keys.join and [keys.join.key, content_digest([keys.join.path], self.infos)]
        purpose = "segments " * source.for_themes + "covariates " * bool(source.covariates)
        add = functools.partial(self.add, "read", dataset=dataset, locations=keys.locations)
        nodes, parents, size = [], list(downloads.values()), sharding.reader_megabytes
        for reader in range(sharding.readers):
            spec = specs.ReadSpec(source, urls, declared, reader, sharding.readers)
            label = (purpose + _shard_label(reader, sharding.readers)).strip()
            identity = [content, joined, reader, sharding.readers]
            nodes.append(add(spec, parents, label=label, identity=identity, megabytes=size))
        return nodes

    def megabytes(self, dataset: str) -> float:
        return self._sharding(dataset).megabytes

    def corpus(self, dataset: str) -> tuple[list[Node], list[Node]]:
        """Return the nodes that read the dataset, and those that tokenise its shards."""
        keys, sharding = self.study.datasets[dataset], self._sharding(dataset)
        reads = self.reads(dataset, Source.of(keys))
        tokens, size = [], sharding.megabytes / sharding.shards
        for shard in range(sharding.shards):
            share = (0, 1) if sharding.shard_per_reader else (shard, sharding.shards)
            parents = [reads[shard]] if sharding.shard_per_reader else reads
            spec = specs.TokenSpec(keys.tokenizer, *share)
            label = _shard_label(shard, sharding.shards)
            tokens.append(self.add("tokenize", spec, parents, label=label, megabytes=size))
        return reads, tokens

    def copies(self, dataset: str, labels: LabelSpec, pool: PoolSpec) -> Node:
        (reads, tokens), size = self.corpus(dataset), self.megabytes(dataset)
        return self.add("copies", (labels, pool), [*reads, *tokens], megabytes=size)

    def split_spec(self, dataset: str, resample: int) -> SplitSpec:
        keys, names = self.study.datasets[dataset], self.fold_names.get(dataset, ())
        return self.fixed_split or SplitSpec.of(keys, self.study.seed, resample, names)

    def split(self, dataset: str, resample: int) -> Node:
        labels = LabelSpec.of(self.study.datasets[dataset])
        (reads, tokens), spec = self.corpus(dataset), self.split_spec(dataset, resample)
        copies = self.copies(dataset, labels, spec.pool)
        return self.add("split", (labels, spec), [*reads, *tokens, copies])

    def _counts(
        self, dataset: str, resample: int, terms: specs.TermsSpec, select: SelectionSpec, rare: Rare
    ) -> list[Node]:
        """Return the nodes of `vocab`, `selection`, `count` and `inner_fold`, in that order."""
        (_, tokens), split = self.corpus(dataset), self.split(dataset, resample)
        wording, stop_lists = terms.vocab, stop_list_files(terms.vocab.stopwords)
        size = self.megabytes(dataset) * (wording.order + _SUBWORDS_AS_ORDERS * wording.subwords)
        parents = [split, *tokens]
        add = functools.partial(self.add, parents=parents, locations=stop_lists, megabytes=size)
        stop_words = content_digest(stop_lists, self.infos)
        vocab = add("vocab", terms, identity=[wording, terms.rows, stop_words])
        selection = self.add("selection", select, [vocab])
        counts = [
            self.add("count", (shard, rare, terms.rows), [split, vocab, selection, node])
            for shard, node in enumerate(tokens)
        ]
        folds = []
        for fold in range(self.split_spec(dataset, resample).inner_folds):
            spec = (replace(terms, rows=replace(terms.rows, fold=fold)), select, rare)
            folds.append(add("inner_fold", spec, identity=[counts[0].digest, fold]))
        return [vocab, selection, *counts, *folds]

    def encoder(self, spec: EncoderSpec) -> Node:
        files = encoder_files(spec.name)
        label, identity = short_encoder_name(spec.name), [spec, content_digest(files, self.infos)]
        return self.add("encoder", spec, [], label=label, identity=identity, locations=files)

    def _embeddings(self, dataset: str, spec: EncoderSpec) -> list[Node]:
        """Return the node of the encoder, and then those that store its embeddings.

        They serve all points and splits of the dataset that use this encoder.
        """
        keys, encoder = self.study.datasets[dataset], self.encoder(spec)
        reads, _ = self.corpus(dataset)
        train_size, splits = self._embedded_sample(dataset, spec)
        pool = self.copies(dataset, LabelSpec.of(keys), self.split_spec(dataset, 0).pool)
        shards, size = embedding_shards([self.infos[path] for path in keys.path], keys)
        nodes, parents = [encoder], [encoder, *reads, pool, *splits]
        for shard in range(shards):
            rows, label = specs.EmbedSpec(shard, shards, train_size), _shard_label(shard, shards)
            node = self.add("embed", rows, parents, label=label, dataset=dataset, megabytes=size)
            nodes.append(node)
        return nodes

    def _embedded_sample(self, dataset: str, spec: EncoderSpec) -> tuple[int | str, list[Node]]:
        """Return the largest `train_size` with this encoder and its splits, or "all" and none."""
        sizes, resamples = [], 0
        for experiment in self.study.experiments.values():
            for point in experiment.grid:
                if point.dataset == dataset and EncoderSpec.of(point, spec.tokenizer) == spec:
                    sizes.append(point.train_size)
                    resamples = max(resamples, len(self.resamples(experiment, dataset)))
        if not sizes or "all" in sizes:
            return "all", []
        return max(sizes), [self.split(dataset, resample) for resample in range(resamples)]

    def _features(self, point: GridPoint, resample: int) -> tuple[list[Node], float]:
        """Return the nodes that a fit reads, and the size that its resources depend on."""
        dataset, keys = point.dataset, self.study.datasets[point.dataset]
        split, columns = self.split(dataset, resample), []
        if point.covariates:
            columns = self.reads(dataset, Source.of_covariates(keys, point.covariates))
        if point.has_encoder:
            embeddings = self._embeddings(dataset, EncoderSpec.of(point, keys.tokenizer))
            return [split, *embeddings, *columns], _EMBEDDING_GROWTH * self.megabytes(dataset)
        terms = specs.TermsSpec(VocabSpec.of(point), keys.tokenizer, TrainingRows.of(point))
        vocab, *counts = self._counts(dataset, resample, terms, SelectionSpec.of(point), point.rare)
        copies = 1 + sum(node.rule == "inner_fold" for node in counts)
        size = vocab.megabytes * copies * (_COVARIATE_GROWTH if columns else 1)
        return [split, vocab, *counts, *columns], size

    def _effective(self, point: GridPoint) -> GridPoint:
        """Return the point without `refit` if inner folds leave no validation rows to add."""
        has_inner_folds = point.refit and self.split_spec(point.dataset, 0).inner_folds
        return point.before_refit() if has_inner_folds else point

    def fit(self, point: GridPoint, resample: int) -> Node:
        point = self._effective(point)
        parents, size = self._features(point, resample)
        spec = FitSpec.of(point, self.study.seed, self.study.metric)
        if point.refit:
            parents.append(self.fit(point.before_refit(), resample))
        elif spec.auto_factor:
            parents.append(self.fit(point.unpenalised(), resample))
        return self.add("fit", spec, parents, label=_model_label(point), megabytes=size)

    def blend(self, point: BlendPoint, resample: int) -> Node:
        members, parents = [], [self.split(point.dataset, resample)]
        for name in point.blend:
            grid = [p for p in self.study.experiments[name].grid if p.dataset == point.dataset]
            fits = [self.fit(member, resample) for member in grid]
            members.append((name, [fit.name for fit in fits]))
            parents += [*fits, *map(self.evaluate, fits)]
        spec = specs.BlendSpec(members, self.study.metric_of(point.dataset), point.blend_weights)
        return self.add("blend", spec, parents, label="blend", megabytes=parents[1].megabytes)

    def external(self, point: ExternalPoint, resample: int, experiment: Experiment) -> Node:
        path, split = point.external.path, self.split(point.dataset, resample)
        alone = len(experiment.datasets) == 1
        spec = from_keys(ExternalSpec, point.external, dataset=point.dataset, alone=alone)
        identity, label = replace(spec, path=content_digest([path], self.infos)), short_name(path)
        return self.add("external", spec, [split], label=label, identity=identity, locations=[path])

    def model(self, point: GridPoint | BlendPoint, resample: int) -> Node:
        if isinstance(point, BlendPoint):
            return self.blend(point, resample)
        return self.fit(point, resample)

    def scores(self, point: Point, experiment: Experiment) -> list[Node]:
        """Return, for each split, the node that scores the point's held-out rows."""
        resamples = self.resamples(experiment, point.dataset)
        if isinstance(point, ExternalPoint):
            return [self.external(point, resample, experiment) for resample in resamples]
        return [self.model(point, resample) for resample in resamples]

    def evaluate(self, scores: Node) -> Node:
        parents, label = [scores, *self.parents(scores, "split")], scores.name.rpartition("-")[0]
        add = functools.partial(self.add, dataset=scores.dataset, megabytes=scores.megabytes)
        return add("evaluate", None, parents, name=scores.name, label=label)

    def condition(self, point: GridPoint, resample: int) -> Node:
        point = self._effective(point)
        features, size = self._features(point, resample)
        parents = [node for node in features if node.rule not in ("vocab", "inner_fold")]
        spec = replace(DesignSpec.of(point), loss="squared", class_weight="none")
        return self.add("condition", spec, parents, megabytes=size)


def _shard_label(number: int, count: int) -> str:
    return f"{number + 1}of{count}" if count > 1 else ""


def _model_label(point: GridPoint) -> str:
    features = [str(point.features), point.scaling]
    if point.has_encoder:
        features = ["encoder", short_encoder_name(point.encoder)[:40]]
    unusual = [word for word in (*features, point.loss) if word not in ("none", "squared")]
    rows = [f"n{point.train_size}"] * (point.train_size != "all") + ["refit"] * point.refit
    penalty = [point.penalty, str(point.lambda_)] if point.lambda_ else ["plain"]
    return "-".join([*unusual, *rows, *penalty, point.solver])
