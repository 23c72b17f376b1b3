PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

ifneq ($(wildcard ../shared/data),)
export JAXREL_DATA ?= $(abspath ../shared/data)
endif

.PHONY: demo test test-quick lint docs gallery bench accelerator

demo: $(VENV)/.plain
	$(BIN)/python -c "from pydoc_data.topics import topics; open('$(VENV)/python-manual.txt', 'w', encoding='utf-8').write('\n'.join(topics.values()))"
	$(BIN)/jaxrel analyze $(VENV)/python-manual.txt --words

test: $(VENV)/.dev
	JAXREL_QUICK=1 $(BIN)/pytest -n auto --maxprocesses 8 --dist loadfile --nbmake tests jaxrel README.md docs notebooks

test-quick: $(VENV)/.dev
	$(BIN)/pytest -n auto --maxprocesses 8 --dist loadfile -m quick tests

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.dev
	$(BIN)/mkdocs build --strict

gallery: $(VENV)/.dev
	$(BIN)/python tools/gallery.py

bench: $(VENV)/.bench
	$(BIN)/python -m bench
	$(BIN)/python -m bench.first_calls
	$(BIN)/python -m bench.small_calls
	$(BIN)/python -m bench.growth
	$(BIN)/python -m bench.limits
	$(BIN)/python -m bench.accuracy
	$(BIN)/python -m bench.probabilities
	$(BIN)/python -m bench.search
	$(BIN)/python -m bench.selection
	$(BIN)/python -m bench.expected
	$(BIN)/python -m bench.memory
	$(BIN)/python -m bench.reading
	$(BIN)/python -m bench.calibration
	$(BIN)/python -m bench.groups
	$(BIN)/python -m bench.grouping
	$(BIN)/python -m bench.extrapolation
	$(BIN)/python -m bench.divergence
	$(BIN)/python -m bench.levels
	$(BIN)/python -m bench.information
	$(BIN)/python -m bench.network_checks
	$(BIN)/python -m bench.hidden_units
	$(BIN)/python -m bench.maximum_entropy
	$(BIN)/python -m bench.couplings

# It runs in the Python that you name, which must have a JAX that sees the accelerator, and installs nothing.
accelerator:
	$(PYTHON) -m bench.accelerator --output accelerator.md $(OPTIONS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.plain: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ $(VENV)/.plain

$(VENV)/.bench: $(VENV)/.dev
	$(BIN)/python -m pip install --quiet --editable ".[bench]"
	touch $@
