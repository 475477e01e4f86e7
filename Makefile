PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
READY = $(VENV)/.installed

.PHONY: demo test lint bench

demo: $(READY)
	$(BIN)/lmms-eval --model ettc --model_args members=smol --tasks ettc_demo \
		--gen_kwargs max_new_tokens=64 --output_path results/demo --verbosity WARNING

test: $(READY)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# Rows come from a shared/ folder beside the checkout if there is one, and otherwise from the Hub.
bench: export ETTC_DATA_DIR ?= $(abspath $(wildcard ../shared/data/benchmarks))
bench: $(READY)
	$(BIN)/python benchmarks/sampling $(FLAGS)

$(READY): pyproject.toml setup.py ettc_lmms.pth
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
