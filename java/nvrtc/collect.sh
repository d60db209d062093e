#!/usr/bin/env bash
# Copies NVRTC, under the names by which it is loaded, and its licence into a folder.
set -euo pipefail
out=$1
prefix=$("$(dirname "${BASH_SOURCE[0]}")/../../gradle/tool.sh" nvrtc)
rm -rf "$out"
mkdir -p "$out"
[[ $prefix ]] || exit 0

cp -L "$prefix"/targets/x86_64-linux/lib/{libnvrtc.so.12,libnvrtc-builtins.so.12.9} "$out"
# Conda leaves a package's licence where it unpacked the package.
package=$(sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' "$prefix"/conda-meta/cuda-nvrtc-*.json)
cp "$package/info/licenses/LICENSE" "$out/LICENSE"
