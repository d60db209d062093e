#!/usr/bin/env bash
# Runs the pinned Gradle: an installed one, conda-forge's, or else the standard wrapper's download.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
gradle=$("$root/gradle/tool.sh" gradle)
export GRADLE_OPTS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC ${GRADLE_OPTS-}"
# A daemon dies badly when the checkout that holds its Gradle is deleted, so no other may share it.
[[ $gradle == "$root"/* ]] && GRADLE_OPTS+=" '-Dorg.gradle.daemon.registry.base=$root/.tools/daemons'"
[[ $gradle ]] && exec "$gradle" "$@"
exec "${JAVA_HOME:+$JAVA_HOME/bin/}java" -jar "$root/gradle/wrapper/gradle-wrapper.jar" "$@"
