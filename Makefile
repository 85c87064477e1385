PYTHON ?= python3
BIN := .venv/bin
WORKERS ?= 2
# A file stays on one worker, so that its fixtures start once.
PARALLEL := --numprocesses=$(WORKERS) --dist=loadfile --no-loadscope-reorder
PYTEST := $(BIN)/pytest $(PARALLEL)
CHART_CRDS := charts/kubeadmiral-py/files/optional-crds
NEWEST_PYTHON ?= 3.15
APT := $(if $(filter 0,$(shell id -u)),,sudo) env DEBIAN_FRONTEND=noninteractive apt-get --quiet

.PHONY: install chromium demo demo-argocd test quick test-lowest test-newest image test-image bench soak simulate lint crds lock

install: .venv/installed

.venv/installed: pyproject.toml requirements/dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements/dev.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

demo: install
	$(BIN)/python examples/demo.py

demo-argocd: install
	$(BIN)/python examples/demo_argocd.py

test: lint chromium
	$(PYTEST) $(ARGS)

quick: install
	$(PYTEST) -m "not slow" $(ARGS)

# The lowest versions go in last, or the test tools would raise some of them.
test-lowest: install chromium
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --editable ".[dev]"
	$(BIN)/uv pip install --quiet --python .venv/lowest --upgrade --resolution lowest-direct \
		--requirement pyproject.toml --extra sandbox
	.venv/lowest/bin/pytest $(PARALLEL) $(ARGS)

INSTALL_NEWEST := from kubeadmiral_py.sandbox.programs import installed; \
	print(installed("python-$(NEWEST_PYTHON)", "python $(NEWEST_PYTHON).* *_cp$(subst .,,$(NEWEST_PYTHON))"))
test-newest: install chromium
	programs=$$($(BIN)/python -c '$(INSTALL_NEWEST)') && \
		$(BIN)/uv venv --quiet --clear --python "$$programs/python" .venv/newest
	$(BIN)/uv pip install --quiet --python .venv/newest --requirement requirements/dev.txt --editable .
	.venv/newest/bin/pytest $(PARALLEL) $(ARGS)

# These two need root, and no container engine. BASE names an image to pull, in place of the one that mmdebstrap makes.
BASE ?= localhost/debian
IMAGES := $(abspath .venv/images)
BUILDAH := buildah --storage-driver=vfs --root=$(IMAGES)/root --runroot=$(IMAGES)/run
TRUSTED := /etc/ssl/certs/ca-certificates.crt

test-image: image
	BUILDAH="$(BUILDAH)" $(BIN)/pytest tests/deploy/image.py $(ARGS)

image: install
	command -v buildah && command -v mmdebstrap || \
		{ $(APT) update && $(APT) install --yes --no-install-recommends buildah mmdebstrap; }
	rm -rf $(IMAGES)
ifeq ($(BASE),localhost/debian)
	mmdebstrap --variant=apt --include=python3-venv,python-is-python3,ca-certificates \
		--customize-hook='upload $(TRUSTED) $(TRUSTED)' bookworm .venv/debian.tar
	base=$$($(BUILDAH) from scratch) && $(BUILDAH) add $$base .venv/debian.tar / && $(BUILDAH) commit --rm $$base $(BASE)
	rm .venv/debian.tar
endif
	$(BUILDAH) build --isolation=chroot --build-arg=BASE=$(BASE) --tag=kubeadmiral-py .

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

simulate: install
	$(BIN)/python -m tests.simulator --workers $(WORKERS) $(ARGS)

crds: install
	$(BIN)/kubeadmiral-py crds --directory crds
	$(BIN)/kubeadmiral-py crds --all --directory $(CHART_CRDS)
	cd $(CHART_CRDS) && rm $(notdir $(wildcard crds/*.yaml))

LOCK := $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate
lock: install
	$(LOCK) --all-extras --output-file requirements/dev.txt
	$(LOCK) --constraint requirements/dev.txt --output-file requirements/runtime.txt
