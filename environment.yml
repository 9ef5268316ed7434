# micromamba create -f environment.yml (or conda env create), from the top of the checkout.
# Snakemake is not on conda-forge, so pip installs it, with the other pinned versions.
name: reviewfit
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - pip
  - pip:
      - -r requirements.txt
      - -e .
