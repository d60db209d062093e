#!/usr/bin/env bash
# pack.sh runtime JDK OUT              a small Java runtime, as the start of a .tar.xz
# pack.sh bundle RUNTIME FOLDER OUT    that start, and then the folder's content
set -euo pipefail
archive=(tar --create --sort=name --owner=0 --group=0 --blocking-factor=1)

if [[ $1 == runtime ]]; then
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  "$2/bin/jlink" --output "$work/jdk" --strip-java-debug-attributes --no-header-files --no-man-pages \
    --add-modules java.logging,java.xml,jdk.compiler,jdk.jfr,jdk.management,jdk.unsupported,jdk.zipfs
  # 10 MB that serve only javac's --release.
  rm "$work/jdk/lib/ct.sym"
  # Without the two blocks that end an archive.
  "${archive[@]}" -C "$work" jdk | head -c -1024 | xz --x86 --lzma2=preset=6 >"$3"
else
  { cat "$2" && "${archive[@]}" -C "$3" . | xz -0; } >"$4"
  size=$(stat -c %s "$4")
  echo "$4: $((size >> 20)) MiB"
  if ((size >= 50 << 20)); then
    echo "The bundle must stay under 50 MiB." >&2
    exit 1
  fi
fi
