#!/bin/sh
# For any pipeline: gate.sh SERVICE VERSION. The three scripts that it runs are yours.
set -eu
service=$1 version=$2

started_at=$(date -u +%FT%TZ)
./deploy-canary "$version"

status=0
housecall gate --service "$service" --canary "$version" --started-at "$started_at" \
  --watch --deadline 30m --html gate.html || status=$?

case $status in
  0) ./promote "$version" ;;
  1) ./roll-back ;;
  3) echo "No verdict in time. The canary is still running: see gate.html, and decide." >&2 ;;
  *) echo "The gate could not run. The canary is still running." >&2 ;;
esac
exit $status
