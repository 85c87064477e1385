PYTHON ?= python3
BIN := .venv/bin
WORKERS ?= 2
# A file stays on one worker, so that its fixtures start once.
PYTEST := $(BIN)/pytest --numprocesses=$(WORKERS) --dist=loadfile
APT := $(if $(filter 0,$(shell id -u)),,sudo) env DEBIAN_FRONTEND=noninteractive apt-get --quiet

.PHONY: install chromium demo test quick bench soak lint crds lock

install: .venv/installed

.venv/installed: pyproject.toml requirements/dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements/dev.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

demo: install
	$(BIN)/python examples/demo.py

test: lint chromium
	$(PYTEST) $(ARGS)

quick: install
	$(PYTEST) -m "not slow" $(ARGS)

chromium:
ifeq ($(shell command -v chromium),)
	@command -v apt-get >/dev/null || { echo "The page's tests need chromium on PATH." >&2; exit 1; }
	$(APT) update
	$(APT) install --yes --no-install-recommends chromium
endif

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks $(ARGS)

soak: install
	$(BIN)/python -m tests.faults.soak $(ARGS)

crds: install
	$(BIN)/kubeadmiral-py crds --directory crds

# Needs uv.
LOCK := uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate
lock:
	$(LOCK) --all-extras --output-file requirements/dev.txt
	$(LOCK) --constraint requirements/dev.txt --output-file requirements/runtime.txt
