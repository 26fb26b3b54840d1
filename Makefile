PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
OLDEST := .venv/oldest
SERVERS := .venv/servers/llama.cpp/9222.installed .venv/servers/ollama/0.24.0.installed

# The tests start many short processes, and each would compile pytest's plugins anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-slow test-oldest test-pages test-servers lint bench pins

install: .venv/dev.installed

demo: .venv/local.installed
	$(BIN)/pytest -m multiplication --model smollm2-360m --profile quick

test: install
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal -m "not slow"

test-slow: install
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal -m slow

# The lowest version that pyproject.toml allows of each dependency, but for those of local models.
test-oldest:
	$(PYTHON) -m venv --clear $(OLDEST)
	$(OLDEST)/bin/python -m pip install --quiet uv==0.13.15
	$(OLDEST)/bin/uv pip install --quiet --python $(OLDEST) --resolution lowest-direct \
		--editable '.[bedrock,parquet,vertex,xlsx]'
	$(OLDEST)/bin/pytest tests/test_smoke.py tests/test_dataset_files.py

test-pages: install reports/node_modules/.package-lock.json
	$(BIN)/pytest -m pages

test-servers: $(SERVERS) install
	$(BIN)/pytest -m servers tests/test_real_servers.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The peers stay out of .venv, so that the tests cannot come to depend on them.
bench: | $(BIN)/python
	$(BIN)/python -m venv .venv/bench
	.venv/bench/bin/python -m pip install --quiet $$(grep '^torch==' constraints.txt) \
		--editable '.[dev]' --requirement benchmarks/peers.txt
	.venv/bench/bin/pytest benchmarks

pins:
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet $$(grep '^torch==' constraints.txt) --editable '.[dev]'
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"symgate needs Python 3.11 or newer: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

# The stem is an extra of the package.
.venv/%.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[$*]'
	@touch $@

reports/node_modules/.package-lock.json: reports/package-lock.json
	npm ci --prefix reports --no-audit --no-fund

# The path gives the package and its version. Each has a prefix of its own, because Ollama crashes
# on llama.cpp's libggml. Without cpu*, a machine with a GPU would get the CUDA builds.
$(SERVERS): .venv/servers/%.installed:
	@command -v micromamba >/dev/null || { echo "$(*D) is installed from conda-forge with" \
		"micromamba, which is not on PATH. See https://mamba.readthedocs.io." >&2; exit 1; }
	rm -rf $(@D)
	micromamba create --yes --quiet --prefix "$(CURDIR)/$(@D)" --override-channels \
		--channel conda-forge '$(*D)=$(*F)=cpu*'
	@touch $@
