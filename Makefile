PYTHON ?= python3
BIN := .venv/bin

ifneq ($(wildcard ../shared/data),)
export JAXREL_DATA ?= $(abspath ../shared/data)
endif

.PHONY: demo test test-quick lint docs gallery bench accelerator

demo: .venv/.plain
	$(BIN)/python -c "from pydoc_data.topics import topics; open('.venv/python-manual.txt', 'w', encoding='utf-8').write('\n'.join(topics.values()))"
	$(BIN)/jaxrel analyze .venv/python-manual.txt --words

test: .venv/.dev
	JAXREL_QUICK=1 $(BIN)/pytest -n auto --maxprocesses 8 --dist loadfile --nbmake tests jaxrel README.md docs notebooks

test-quick: .venv/.dev
	$(BIN)/pytest -n auto --maxprocesses 8 --dist loadfile -m quick tests

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.dev
	$(BIN)/mkdocs build --strict

gallery: .venv/.dev
	$(BIN)/python tools/gallery.py

bench: .venv/.bench
	$(BIN)/python -m bench
	$(BIN)/python -m bench.small_calls
	$(BIN)/python -m bench.growth
	$(BIN)/python -m bench.limits
	$(BIN)/python -m bench.accuracy
	$(BIN)/python -m bench.search
	$(BIN)/python -m bench.memory
	$(BIN)/python -m bench.calibration
	$(BIN)/python -m bench.network_checks

# It runs in the Python that you name, which must have a JAX that sees the accelerator, and installs nothing.
accelerator:
	$(PYTHON) -m bench.accelerator --output accelerator.md $(OPTIONS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.plain: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ .venv/.plain

.venv/.bench: .venv/.dev
	$(BIN)/python -m pip install --quiet --editable ".[bench]"
	touch $@
