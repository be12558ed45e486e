PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test test-system lint reference pins

demo: .venv/demo.installed
	$(BIN)/dqops demo $(ARGS)

test: .venv/dev.installed
	$(BIN)/pytest --numprocesses 2 --dist loadgroup $(ARGS)

test-system: .venv/system.installed
	$(BIN)/pytest tests/system $(ARGS)

lint: .venv/dev.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Run it after changing a setting or a command.
reference: .venv/dev.installed
	$(BIN)/python tests/reference_pages.py

# Run it after changing the dependencies in pyproject.toml.
pins: | $(BIN)/python
	$(INSTALL) uv
	$(BIN)/uv pip compile --quiet --universal --no-annotate --no-header --all-extras pyproject.toml -o constraints.txt
	$(BIN)/uv pip compile --quiet --no-deps --no-strip-extras --no-annotate --no-header -c constraints.txt pyproject.toml -o requirements.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/%.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv. The first time takes a few minutes."
	$(INSTALL) --editable '.[demo,$*]'
	@touch $@
