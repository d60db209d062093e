#!/usr/bin/env bash
# Prints where a build tool is: the installed one, or else a pinned one from conda-forge, which it
# puts in .tools/. Prints nothing when the tool cannot be had, so that the caller can do without.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# from_conda NAME PATH-INSIDE SPEC...
from_conda() {
  local prefix=$root/.tools/$1 inside=$2 conda
  shift 2
  if [[ $(cat "$prefix/.specs" 2>/dev/null) != "$*" ]]; then
    conda=$(type -P micromamba mamba conda | head -n 1) || true
    [[ $conda ]] || return 0
    mkdir -p "$root/.tools"
    exec 9>"$prefix.lock"
    flock 9
    if [[ $(cat "$prefix/.specs" 2>/dev/null) != "$*" ]]; then
      echo "Installing $* into .tools/" >&2
      rm -rf "$prefix"
      "$conda" create --quiet --yes --prefix "$prefix" --override-channels -c conda-forge "$@" >&2 || return 0
      echo "$*" >"$prefix/.specs"
    fi
  fi
  echo "$prefix$inside"
}

case ${1-} in
  gradle)
    version=$(sed -n 's/.*gradle-\(.*\)-bin.zip/\1/p' "$root/gradle/wrapper/gradle-wrapper.properties")
    if found=$(type -P gradle) && [[ -e $(dirname "$(realpath "$found")")/../lib/gradle-launcher-$version.jar ]]; then
      echo "$found"
    else
      from_conda gradle /bin/gradle --no-deps "gradle=$version"
    fi
    ;;
  cuda)
    for home in "${CUDA_HOME-}" "$(type -P nvcc | sed 's,/bin/nvcc$,,')" /usr/local/cuda; do
      [[ $home && -x $home/bin/nvcc ]] && echo "$home" && exit
    done
    from_conda cuda "" cuda-version=12.9 cuda-nvcc-tools cuda-nvcc-dev_linux-64 cuda-nvvm-impl \
      cuda-cudart-dev cuda-cudart-static cuda-cccl cuda-nvrtc-dev cuda-cuobjdump
    ;;
  # NVRTC with its licence, to redistribute: always the pinned one, whatever toolkit is installed.
  nvrtc) from_conda nvrtc "" --no-deps cuda-nvrtc=12.9 ;;
  # A real driver library and a toolkit's stub of one, for testing machines that have no card.
  driver) from_conda driver /cuda-compat cuda-compat=13.2 cuda-driver-dev_linux-64 ;;
  sysroot) from_conda sysroot /x86_64-conda-linux-gnu/sysroot sysroot_linux-64=2.28 ;;
  # Versions format differently, so the pinned one comes first.
  clang-format) from_conda clang-format /bin/clang-format clang-format=22.1 | grep . || type -P clang-format || true ;;
  shellcheck) type -P shellcheck || from_conda shellcheck /bin/shellcheck shellcheck=0.11 ;;
  *)
    echo "usage: $0 gradle|cuda|nvrtc|driver|sysroot|clang-format|shellcheck" >&2
    exit 2
    ;;
esac
