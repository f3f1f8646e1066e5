PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

export DVC_NO_ANALYTICS := 1
export MLFLOW_DISABLE_TELEMETRY := true
export MLFLOW_MODEL_CATALOG_URI :=

# Through the environment, a path needs no quoting. Only the command line counts: DATA is a common name.
ifeq ($(origin DATA),command line)
export PALEOTYPE_DATA := $(value DATA)
unexport DATA
endif

.PHONY: run ui test test-all test-install lint install

## Run the pipeline: on the collection at DATA=PATH, or else on data/, which starts as the sample.
run: $(INSTALLED)
	@case $$PALEOTYPE_DATA in "~/"*) PALEOTYPE_DATA=$$HOME$${PALEOTYPE_DATA#?};; esac; \
	[ -z "$$PALEOTYPE_DATA" ] || $(BIN)/paleotype init . --data "$$PALEOTYPE_DATA"
	$(BIN)/dvc repro

## Show the runs at http://127.0.0.1:5000.
ui: $(INSTALLED)
	$(BIN)/paleotype ui

test: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile -m "not slow and not install"

## Also the tests that are slow, or need Chromium or PostgreSQL.
test-all: test
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile -m slow

## Build the package, and use it from new environments outside the checkout.
test-install: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 -m install

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "error: Python 3.11 or later is needed. Name it, as in: make PYTHON=python3.12")'
	[ -x $(BIN)/pip ] || $(PYTHON) -m venv .venv
	$(BIN)/pip install --disable-pip-version-check --constraint constraints.txt --editable ".[dev]"
	touch $@
