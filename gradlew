#!/usr/bin/env bash
# Runs the pinned Gradle: an installed one, conda-forge's, or else the standard wrapper's download.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
gradle=$("$root/gradle/tool.sh" gradle)
export GRADLE_OPTS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC ${GRADLE_OPTS-}"
[[ $gradle ]] && exec "$gradle" "$@"
exec "${JAVA_HOME:+$JAVA_HOME/bin/}java" -jar "$root/gradle/wrapper/gradle-wrapper.jar" "$@"
