VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin

.PHONY: demo test lint wheel-check

demo: .venv/.base
	$(BIN)/phenocast demo microbiome --overwrite
	$(BIN)/phenocast demo clinical --overwrite

test: .venv/.dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-check: .venv/.dev
	bash .ci/check-wheel

# Cleared first, since an environment made by another Python cannot be reused.
.venv/.python: .python-version
	$(if $(shell $(PYTHON) -V 2>/dev/null | grep -F 'Python $(VERSION).'),,$(error Python $(VERSION) is needed: run 'uv python install $(VERSION)' or get it from python.org))
	$(PYTHON) -m venv --clear .venv
	touch $@

.venv/.base: .venv/.python pyproject.toml constraints.txt
	$(BIN)/pip install -q -c constraints.txt -e .
	touch $@

.venv/.dev: .venv/.base
	$(BIN)/pip install -q -c constraints.txt -e '.[deep,cluster,dev]'
	touch $@
