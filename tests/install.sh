#!/usr/bin/env bash
# Install the wheel, without the development tools, and use it in an empty folder.
# usage: bash tests/wheel.sh PYTHON
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$1" -m build --outdir "$scratch/dist" . > "$scratch/build.log" 2>&1 || { cat "$scratch/build.log"; exit 1; }
"$1" -m venv "$scratch/venv"
"$scratch/venv/bin/pip" install --quiet -c requirements.txt "$scratch"/dist/*.whl
mkdir "$scratch/empty"
cd "$scratch/empty"
unset PYTHONPATH
reviewfit=$scratch/venv/bin/reviewfit

"$reviewfit" init
"$reviewfit" run --configfile config.yaml -n | grep '^total'
"$reviewfit" run builtin:sample > run.log 2>&1 || { cat run.log; exit 1; }
grep -q 'The best model for sample' results/report.html
"$reviewfit" predict "$(sed -n 's/^Model: //p' run.log)" builtin:sample -o scores.csv
test "$(wc -l < scores.csv)" -eq 4001
echo "The wheel works."
