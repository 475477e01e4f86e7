PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
READY = $(VENV)/.installed

.PHONY: demo test lint bench

demo: $(READY)
	$(BIN)/lmms-eval --model ettc --model_args members=smol --tasks ettc_demo \
		--gen_kwargs max_new_tokens=64 --output_path results/demo --verbosity WARNING

test: $(READY)
	$(BIN)/pytest

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

bench: $(READY)
	$(BIN)/python benchmarks/sampling.py

$(READY): pyproject.toml setup.py ettc_lmms.pth
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
