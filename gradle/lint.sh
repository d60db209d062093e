#!/usr/bin/env bash
# Runs one formatter or linter over its kind of file:
#   lint.sh TOOL check|fix [PATH...]
# Gradle passes google-java-format's command line in JAVA_FORMAT, a word a line.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
tool=$1 mode=$2
shift 2
paths=("${@:-.}")

# on_files PATTERN COMMAND...
on_files() {
  find "${paths[@]}" -type d \( -name build -o -name target -o -name .git -o -name .gradle -o -name .tools \) -prune \
    -o -type f -regextype posix-extended -regex "$1" -print0 | xargs -0 -r "${@:2}"
}

# Sets $program, or ends the script if there is none.
need() {
  program=$(gradle/tool.sh "$1")
  [[ $program ]] || { echo "Left out: $1 (install it, or micromamba)." && exit; }
}

case $tool-$mode in
  rustfmt-check) cargo fmt --all --check ;;
  rustfmt-fix) on_files '.*\.rs' rustfmt --edition 2024 ;;
  clippy-check) CUDA_HOME=$(gradle/tool.sh cuda) cargo clippy --quiet --workspace --all-targets -- -D warnings ;;
  javaFormat-*)
    mapfile -t format <<<"$JAVA_FORMAT"
    [[ $mode == fix ]] && format+=(--replace) || format+=(--dry-run --set-exit-if-changed)
    on_files '.*\.java' "${format[@]}"
    ;;
  clangFormat-*)
    need clang-format
    [[ $mode == fix ]] && options=(-i) || options=(--dry-run --Werror)
    on_files '.*\.(cu|cuh|h|hpp|cpp)' "$program" "${options[@]}"
    ;;
  shellcheck-check)
    need shellcheck
    on_files '.*(\.sh|/dev|/gradlew|/run|/bin/cuprite)' "$program"
    ;;
  *)
    echo "$0: cannot $mode with $tool" >&2
    exit 2
    ;;
esac
