#!/usr/bin/env bash
# Builds libcuprite.so and cuprite-helper into a folder: native.sh release|dev FOLDER
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
profile=$1 out=$2 target=x86_64-unknown-linux-gnu
build=(cargo build --quiet -p cuprite-jni -p cuprite-helper)

CUDA_HOME=$(gradle/tool.sh cuda)
if [[ $CUDA_HOME ]]; then
  export CUDA_HOME
else
  unset CUDA_HOME
  echo "Left out: the built-in GPU algorithms, which need nvcc (set CUDA_HOME, or install micromamba)."
fi

if [[ $profile == dev ]]; then
  # No flags of its own, so that it shares its work with a plain `cargo test`.
  "${build[@]}"
  built=${CARGO_TARGET_DIR:-target}/debug
else
  # The library's threads may outlive its class loader, so it is never unmapped.
  link=("-Wl,-z,nodelete")
  sysroot=$(gradle/tool.sh sysroot)
  if [[ $sysroot ]]; then
    # This machine's libgcc_s refers to this machine's glibc; the user's will refer to theirs.
    link+=("--sysroot=$sysroot" "-B$sysroot/usr/lib64" "-L$sysroot/usr/lib64" "-Wl,--allow-shlib-undefined")
  else
    echo "Left out: support for a glibc older than this machine's (install micromamba)."
  fi
  flags=$(printf "'-Clink-arg=%s'," "${link[@]}")
  "${build[@]}" --release --target $target --config "target.$target.rustflags=[$flags]"
  built=${CARGO_TARGET_DIR:-target}/$target/release
fi

mkdir -p "$out"
for file in libcuprite.so cuprite-helper; do
  if [[ ${sysroot-} ]]; then
    needs=$(objdump -p "$built/$file")
    if grep -E 'libstdc\+\+|GLIBC_(2\.(29|[3-9][0-9])|ABI)' <<<"$needs" >&2; then
      echo "$file must need neither libstdc++ nor a glibc newer than 2.28, but needs the above." >&2
      exit 1
    fi
  fi
  cmp -s "$built/$file" "$out/$file" || cp "$built/$file" "$out/$file"
done
