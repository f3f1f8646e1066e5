#!/bin/sh
# Runs one stage of dvc.yaml. DVC does not put its own environment on PATH, so paleotype is sought in the
# project's .venv, then on PATH, then where it was when `paleotype init` made this folder.
root=${DVC_ROOT:-.}
for program in "$root/.venv/bin/paleotype" "$root/.venv/Scripts/paleotype" paleotype "$(cat "$root/.dvc/tmp/paleotype-program" 2>/dev/null)"; do
    if command -v "$program" >/dev/null; then
        exec "$program" stage "$@"
    fi
done
echo "error: paleotype was not found. Activate the environment that it is installed in." >&2
exit 1
