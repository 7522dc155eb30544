#!/bin/bash
# Saves a dump with trained models and their answers, for every later release to open. Run it under
# test/server.sh. The suffix -fitted picks the larger of the two databases.
#
#   usage: dump.sh RELEASE [-fitted]
set -euo pipefail
cd "$(dirname "$0")"

release=${1:?usage: $0 RELEASE [-fitted]}
psql -X --quiet --set ON_ERROR_STOP=1 --output /dev/null --file "model${2:-}.sql"
# Older psql and servers do not know these two lines.
pg_dump --no-owner | sed -E '/^(\\(un)?restrict |SET transaction_timeout)/d' |
    gzip --best --no-name >"$release${2:-}.sql.gz"
