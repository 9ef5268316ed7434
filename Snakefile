# reviewfit: fit a grid of sparse linear models to rated reviews. See README.md.

import sys
from pathlib import Path

HERE = Path(workflow.snakefile).resolve().parent
if (HERE / "src" / "reviewfit").is_dir():  # a checkout runs its own code
    sys.path.insert(0, str(HERE / "src"))

from reviewfit.workflow.rules import Rules

# A config from --configfile or from a parent workflow stands alone.
if not workflow.config_settings.configfiles and "datasets" not in config:

    configfile: "config.yaml" if Path("config.yaml").exists() else str(HERE / "config.yaml")


study = Rules(config, workflow)
ENVIRONMENT = str(HERE / "environment.yml")


report: "workflow/report/workflow.rst"


wildcard_constraints:
    node="[^/]+",


rule all:
    default_target: True
    input:
        study.targets,


include: "workflow/rules/corpus.smk"
include: "workflow/rules/features.smk"
include: "workflow/rules/fit.smk"
include: "workflow/rules/outputs.smk"
include: "workflow/rules/study.smk"


onstart:
    study.start()


onsuccess:
    study.print_summary()


onerror:
    study.print_errors()
