#!/bin/sh
# Runs Python with the packages of test/requirements.txt, in an environment made on first use.
# PYTHON names an interpreter to use instead; REQUIREMENTS names another list of packages.
set -eu

tests=$(cd "$(dirname "$0")/.." && pwd)
export PYTHONPATH="$tests/lib:$tests/bench:$tests${PYTHONPATH:+:$PYTHONPATH}"
export PYTHONUNBUFFERED=1

if [ -z "${PYTHON:-}" ]; then
    requirements=${REQUIREMENTS:-$tests/requirements.txt}
    # Outside the checkout, since PyTorch is too large to fetch again after each `make clean`.
    environment=${XDG_CACHE_HOME:-$HOME/.cache}/dpt/python-$(cksum <"$requirements" | cut -d' ' -f1)
    PYTHON=$environment/bin/python
    if [ ! -e "$environment/complete" ]; then
        {
            "$tests/env/install_dependencies.sh" python
            python3 -m venv --clear "$environment"
            "$PYTHON" -m pip install --quiet --disable-pip-version-check -r "$requirements"
        } >&2
        touch "$environment/complete"
    fi
fi
exec "$PYTHON" "$@"
