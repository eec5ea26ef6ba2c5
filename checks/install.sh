#!/usr/bin/env bash
# Install kineme without extras from its wheel and from a git URL, and run the main job outside
# the checkout. The arguments are the Pythons to try, as uv names them: 3.11 3.13, or paths.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
uv build --quiet --wheel --out-dir "$scratch" "$root"
cp -r "$root/examples/pick_and_place/demos" "$scratch"
cd "$scratch"

for python in "${@:?name at least one Python}"; do
    for source in kineme-*.whl "git+file://$root"; do
        rm -rf env out
        uv venv --quiet --python "$python" env
        uv pip install --quiet --python env "$source"
        env/bin/kineme learn demos -o out
        env/bin/kineme label out demos -o out/again.csv
        cmp out/segments.csv out/again.csv
        env/bin/kineme plan out -o out/plan.csv
        status=0
        env/bin/kineme replay out/plan.csv 2>refusal || status=$?
        test "$status" = 2
        grep -F 'pip install ".[sim]"' refusal
        echo "kineme works on $(env/bin/python --version), installed from $source"
    done
done
