#!/bin/bash
# Runs a command with another major version of PostgreSQL, and pgvector, from conda-forge.
# PGXS builds in place, so the command runs in a copy of the checkout under the build folder.
#
#   usage: with_postgres.sh MAJOR COMMAND [ARGUMENT...]
set -euo pipefail

major=${1:?usage: $0 MAJOR COMMAND [ARGUMENT...]}
shift
cd "$(dirname "$0")/../.."
copy=${BUILD:-build}/postgresql-$major

if ! command -v micromamba >/dev/null; then
    echo "PostgreSQL $major comes from conda-forge: install micromamba first." >&2
    exit 1
fi

# Its path stays the same, since the objects that were built for it are kept.
prefix=$(realpath --canonicalize-missing "$copy.server")

install_server() {
    [[ -x $prefix/bin/postgres ]] ||
        micromamba create --quiet --yes --prefix "$prefix" --override-channels \
            --channel conda-forge "postgresql=$major" pgvector
}

# Sources keep their times and objects stay, so only what changed is compiled again.
copy_checkout() {
    mkdir -p "$copy"
    find "$copy" -path "$copy/build" -prune -o -type f ! -name '*.o' ! -name '*.so' \
        ! -name built_for -exec rm {} +
    git ls-files --cached --others --exclude-standard | tar -c --ignore-failed-read -T - |
        tar -C "$copy" -x
    ln -sfn "$PWD/.dependencies" "$copy/.dependencies"
    # The engine's objects do not depend on PostgreSQL's version.
    mkdir -p build/src "$copy/build"
    cp --archive --update build/src "$copy/build"
}

install_server
copy_checkout
export PG_CONFIG=$prefix/bin/pg_config
test/env/install_dependencies.sh build test
cd "$copy"
BUILD=build "$@"
