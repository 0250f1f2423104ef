# Shared by scripts/start and scripts/test: finds the tools, and makes .venv with this checkout installed in it.
set -eu
cd "$(dirname "$0")/.."

fail() {
  echo "$1" >&2
  exit 1
}

find_python() {
  for candidate in python3 python3.14 python3.13 python3.12 python3.11 python; do
    if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      echo "$candidate"
      return
    fi
  done
  fail "Python 3.11 or newer is missing. Install it from https://www.python.org/downloads/ and run this again."
}

# Takes further arguments for `uv pip install`.
set_up() {
  system_python=$(find_python)
  for program in node npm; do
    command -v "$program" >/dev/null ||
      fail "$program is missing. Install Node.js 20.19 or newer from https://nodejs.org and run this again."
  done
  if [ ! -x .venv/bin/uv ]; then
    echo "Making .venv" >&2
    "$system_python" -m venv .venv || fail "Python cannot make a virtual environment. On Debian, install python3-venv."
    .venv/bin/python -m pip install --quiet --disable-pip-version-check uv
  fi
  echo "Installing jitscope into .venv" >&2
  JITSCOPE_SKIP_PAGE=1 .venv/bin/uv pip install --quiet --python .venv/bin/python --editable . "$@"
  echo "Building the page" >&2
  .venv/bin/python scripts/build_site.py
}

# Makes build/torch: what `set_up` installed, given the same arguments, and the PyTorch that the fixtures record.
set_up_pytorch() {
  echo "Installing PyTorch into build/torch" >&2
  [ -x build/torch/bin/pip ] || "$system_python" -m venv build/torch
  # With pip, which heeds a machine's settings for local copies of these gigabytes. uv does not.
  build/torch/bin/python -m pip install --quiet --disable-pip-version-check \
    torch==2.14.1 torchvision==0.29.1 expecttest scipy safetensors
  JITSCOPE_SKIP_PAGE=1 .venv/bin/uv pip install --quiet --python build/torch/bin/python --editable . "$@"
}
