"""The manual says what the code does."""

import re
from itertools import pairwise, product

import pytest
import yaml
from studies import ROOT, compute, declared_files

from reviewfit.config.experiments import presets
from reviewfit.config.grid import read_study
from reviewfit.config.keys import Dataset, SplitKeys, TopLevel
from reviewfit.config.points import GridPoint, Options
from reviewfit.config.yaml_file import read_config
from reviewfit.scoring.names import METRICS
from reviewfit.workflow.plan.table import STAGES

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
SECTIONS = {
    "Top-level keys": TopLevel,
    "Dataset keys": Dataset,
    "Split keys": SplitKeys,
    "Experiment keys": GridPoint,
    "Experiment options": Options,
}


@pytest.mark.parametrize(("title", "model"), SECTIONS.items())
def test_the_config_page_has_every_key_with_its_default(title, model):
    section = (ROOT / "docs/config.md").read_text().split(f"## {title}\n")[1].split("\n## ")[0]
    listed = dict(re.findall(r"^\| `(\w+)` \| (?:`(.*?)` )?\|", section, re.MULTILINE))
    assert [key for key in listed if key not in ("points", "preset")] == model.keys()
    for key, field in zip(model.keys(), model.model_fields.values(), strict=True):
        plain = isinstance(field.default, str | int | float)
        assert bool(listed[key]) == plain, key
        if plain:
            shown = (
                float(listed[key])
                if isinstance(field.default, float)
                else yaml.safe_load(listed[key])
            )
            assert shown == field.default, key


def test_every_config_in_the_manual_and_the_studies_is_valid():
    blocks = [
        b for page in PAGES for b in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL)
    ]
    files = [ROOT / "config.yaml", *(ROOT / "workflow/studies").glob("*.yaml")]
    configs = [*map(yaml.safe_load, blocks), *map(read_config, files)]
    assert len(configs) >= 7
    for config in configs:
        assert read_study({"experiments": {"any": {}}} | config).experiments


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks, names = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL), {}
    # The notebook runs the study.
    exec("\n".join(block for block in blocks if "reviewfit.run(" not in block), names)
    praise, blame = names["model"].predict(["A wonderful story.", "Dull and far too long."])
    assert praise > blame


def test_the_outputs_page_names_every_column_of_the_summary(tmp_path):
    page = (ROOT / "docs/outputs.md").read_text()
    derived = {name for m in METRICS for name in (f"val_{m}", f"{m}_low", f"{m}_high")}
    columns = set(compute(tmp_path, {"e": {"features": 5}})) - derived - set(GridPoint.keys())
    assert {column for column in columns if f"`{column}`" not in page} == set()


def test_the_rule_graph_draws_only_real_inputs_and_implies_all_of_them():
    graph = (ROOT / "docs/architecture.md").read_text().split("```mermaid\nflowchart LR")[1]
    drawn = set()
    for line in graph.split("```")[0].strip().splitlines():
        steps = [re.findall(r"\w+", step) for step in re.sub('-- ".*" ', "", line).split("-->")]
        drawn |= {edge for pair in pairwise(steps) for edge in product(*pair)}
    real = {
        (parent, rule)
        for rule, inputs in declared_files(("svg",))[0].items()
        for sources in inputs.values()
        for parent, _ in sources or ()
    }
    assert {rule for edge in drawn for rule in edge} == set(STAGES)
    assert drawn - real <= {("hash_data", "read")}  # a checkpoint is no input
    for _ in STAGES:
        drawn |= {(start, end) for start, a in drawn for b, end in drawn if a == b}
    assert real - drawn == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_config_page_has_the_keys_of_each_preset():
    section = (ROOT / "docs/config.md").read_text().split("## Presets\n")[1].split("\n## ")[0]
    common, of_words = re.search(r"(All of them set.*?\.)(.*?\.)", section).groups()
    for name, preset in presets().items():
        row = re.search(rf"^\| `{name}` .*", section, re.MULTILINE)[0]
        listed = dict(
            re.findall(r"`(\w+): ([\w/-]+)`", row + common + of_words * (name != "embedding"))
        )
        assert listed == {key: str(value) for key, value in preset.keys.items()}
