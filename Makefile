PYTHON ?= python3
BIN := .venv/bin
BOOK := $(BIN)/python -m detectability.notebooks

.PHONY: book page test lint lab notebooks bench clean

book: .venv/.installed
	@$(BOOK) book

# One chapter alone: make page PAGE=book/observers/channels.md
page: .venv/.installed
	@$(BOOK) page $(PAGE)

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint book
	$(BIN)/pytest --numprocesses=2

lab: .venv/.installed
	@$(BOOK) lab $(OPTIONS)

notebooks: .venv/.installed
	@$(BOOK) notebooks

clean:
	rm -rf _build

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	@echo "Installing into .venv, which takes a minute or two"
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[book,files,dev]'
	@touch $@
