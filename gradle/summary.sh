#!/usr/bin/env bash
# Adds up the JUnit and Cargo results: summary.sh BUILD-STATUS RESULTS-FOLDER...
set -euo pipefail
status=$1
shift
{ grep -rhE '^(<testsuite |test result: )' "$@" 2>/dev/null || true; } | awk -v status="$status" '
  function attribute(name) { match($0, " " name "=\"[0-9]+"); return substr($0, RSTART + length(name) + 3) + 0 }
  /^test result/ { passed += $4; failed += $6; skipped += $8; next }
  {
    bad = attribute("failures") + attribute("errors")
    failed += bad; skipped += attribute("skipped")
    passed += attribute("tests") - bad - attribute("skipped")
  }
  END {
    # A linter or a compiler that failed counts too.
    if (status && !failed) failed = 1
    printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
  }'
