#!/usr/bin/env bash
# Install the wheel, then the last commit from its git URL, each without the development tools, and
# use each in an empty folder.
# usage: bash tools/install.sh PYTHON
set -euo pipefail
checkout=$PWD
python=$("$1" -c 'import sys; print(sys.executable)')
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH

quietly() { "$@" > "$scratch/last.log" 2>&1 || { cat "$scratch/last.log"; exit 1; }; }

install_and_use() {
    local folder=$scratch/$1 requirement=$2
    local reviewfit=$folder/venv/bin/reviewfit
    "$python" -m venv "$folder/venv"
    quietly "$folder/venv/bin/pip" install -c "$checkout/requirements.txt" "$requirement"
    mkdir "$folder/empty"
    cd "$folder/empty"

    "$reviewfit" init
    "$reviewfit" run -n | grep '^total'
    "$folder/venv/bin/snakemake" -n 2>&1 | grep '^total'
    quietly "$reviewfit" run builtin:sample
    grep -q 'The best model for sample' results/report.html
    model=$(sed -n 's/^Model: //p' results/summary.txt)
    "$reviewfit" predict "$model" builtin:sample -o scores.xlsx
    "$reviewfit" predict "$model" builtin:sample -o scores.csv
    test "$(wc -l < scores.csv)" -eq 4001
    test "$(head -c 2 scores.xlsx)" = PK
    echo "The installation from the $1 works."
}

quietly "$python" -m build --outdir "$scratch/dist" .
install_and_use wheel "$scratch"/dist/*.whl
install_and_use repository "git+file://$checkout"
