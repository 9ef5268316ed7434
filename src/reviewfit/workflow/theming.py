"""The nodes from a dataset's tokens to its themes. None of them is a parent of a fit."""

from dataclasses import replace

from reviewfit.config.specs import LabelSpec, Source, ThemeSpec
from reviewfit.workflow.fitting import Planner
from reviewfit.workflow.nodes import Node
from reviewfit.workflow.specs import JudgedSpec, ThemesSpec
from reviewfit.workflow.survey import theme_file


def themes_node(plan: Planner, dataset: str) -> Node:
    """Shares are of reviews as they come: with the neutral ones, and not balanced."""
    keys, corpus = plan.study.datasets[dataset], plan.corpus(dataset)
    labels, size = replace(LabelSpec.of(keys), neutral="keep"), corpus.megabytes
    pool = plan.copies(dataset, labels, replace(plan.split_spec(dataset, 0).pool, balance=False))
    judged = JudgedSpec(labels, [n.name for n in corpus.reads], plan.study.seed, keys.tokenizer)
    parents = [*corpus.reads, *corpus.tokens, pool]
    parents.append(plan.add("sentences", judged, parents, dataset=dataset, megabytes=size))

    lists, file = keys.themes, theme_file(plan.study, dataset)
    if not isinstance(lists, dict):
        lists = plan.found[file].themes if file in plan.found else None
    if lists is None:
        parents.append(plan.add("draft", judged, parents, name=dataset, megabytes=size))
    if keys.by or keys.date:
        parents += plan.reads(dataset, Source.of_segments(keys))
    spec = ThemeSpec.of(dataset, keys, lists, file)
    order = list(lists or ())  # a digest sorts a mapping's keys
    own = ThemesSpec(judged, spec)
    return plan.add("themes", own, parents, name=dataset, identity=[own, order], megabytes=size)


def theme_table_nodes(plan: Planner, themes: Node) -> list[Node]:
    """The spec of each is the end of its name."""
    keys = plan.study.datasets[themes.name]
    endings = ["", *["-by"] * bool(keys.by), *["-periods"] * bool(keys.date)]
    return [plan.add("theme_table", end, [themes], name=themes.name + end) for end in endings]
