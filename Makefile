PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
# `make validate` also tests under these, as commands or paths: the newest Python that we claim.
OTHER_PYTHONS ?= python3.15
# `make benchmark` builds stores of about 15 GB here.
ATLAS ?= $(VENV)/full-size

.PHONY: run lint test validate benchmark lock

run: $(VENV)/installed
	$(BIN)/prognomap serve $(ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/python tests/browser/driving.py
	$(BIN)/pytest --numprocesses 2

validate: $(VENV)/installed-dev
	set -e; for python in $(OTHER_PYTHONS); do \
		venv=.venv-$$(basename $$python); \
		$(MAKE) PYTHON=$$python VENV=$$venv $$venv/installed-dev; \
		PROGNOMAP_TEST_DATA= $$venv/$(notdir $(BIN))/pytest -q --numprocesses 2; \
	done
	$(BIN)/python -m pip install --quiet --constraint requirements-dev.txt --editable ".[motifs]"
	npm install --silent --no-save --prefix $(VENV)/axe axe-core@4
	PROGNOMAP_AXE=$(VENV)/axe/node_modules/axe-core/axe.min.js $(BIN)/pytest -m validation -rA --numprocesses 2

benchmark: $(VENV)/installed-dev
	$(BIN)/python -m pip install --quiet --constraint requirements-dev.txt --editable ".[benchmark]"
	$(BIN)/python -m benchmarks.kernels
	$(BIN)/python -m benchmarks.forest
	$(BIN)/python -m benchmarks.product
	$(BIN)/python -m benchmarks.full_atlas $(ATLAS)
	$(BIN)/python -m benchmarks.product $(ATLAS)
	$(BIN)/python -m benchmarks.gene_sets
	$(BIN)/python -m benchmarks.coexpression
	$(BIN)/python -m benchmarks.alterations
	$(BIN)/python -m benchmarks.models
	$(BIN)/python -m benchmarks.motifs
	$(BIN)/python -m benchmarks.importing
	$(BIN)/python -m benchmarks.importing --tcga

# Needs uv. scikit-survival's solvers for SVMs are left out: no test uses them, and they lack wheels.
lock: UNUSED = --no-emit-package ecos --no-emit-package osqp
lock:
	uv pip compile --quiet --universal --upgrade --python-version 3.14 --no-header --no-annotate pyproject.toml --extra dev $(UNUSED) -o requirements-dev.txt
	uv pip compile --quiet --universal --upgrade --python-version 3.14 --no-header --no-annotate pyproject.toml -c requirements-dev.txt -o requirements.txt

$(VENV)/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --requirement requirements.txt --editable .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed requirements-dev.txt
	$(BIN)/python -m pip install --quiet --no-deps --requirement requirements-dev.txt
	touch $@
