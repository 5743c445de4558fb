PYTHON ?= python3
BIN := .venv/bin
# --inexact leaves uv itself, and the development tools once installed, in place.
SYNC := $(BIN)/uv sync --quiet --frozen --inexact --compile-bytecode
# Without bytecode, every process that the tests start would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test-fast test lint bench chaos

run: .venv/.run-ready
	@exec $(BIN)/camelcards serve $(ARGS)

test-fast: .venv/.dev-ready
	$(BIN)/pytest --numprocesses 2 --dist worksteal --no-servers -m "not slow" -rfE \
		--ignore tests/faults --ignore tests/packaging $(ARGS)

test: .venv/.dev-ready .venv/.generator-ready
	$(BIN)/pytest --numprocesses 4 --dist worksteal $(ARGS)

lint: .venv/.dev-ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: .venv/.dev-ready
	$(BIN)/python -m benchmarks $(ARGS)

chaos: .venv/.dev-ready
	$(BIN)/python -m benchmarks.chaos $(ARGS)

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"camelcards needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	@echo "Setting up .venv (first time only)..."
	@$(PYTHON) -m venv .venv
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

.venv/.run-ready: pyproject.toml uv.lock | $(BIN)/uv
	@$(SYNC) --no-dev
	@touch $@

.venv/.dev-ready: pyproject.toml uv.lock | $(BIN)/uv
	@$(SYNC)
	@touch $@

# In an environment of its own, because it needs an older httpx and typer than the service does.
.venv/.generator-ready: tests/api/generator-requirements.txt | $(BIN)/uv
	@$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/generator
	@$(BIN)/uv pip install --quiet --python .venv/generator --requirements $<
	@touch $@
