BIN := .venv/bin

.PHONY: demo test lint bench emacs

demo: .venv/installed
	$(BIN)/python examples/demo.py

test: .venv/installed emacs
	$(BIN)/pytest --numprocesses auto

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed emacs
	$(BIN)/python -m benchmarks $(ONLY)

emacs:
	scripts/install-emacs

.venv/installed: pyproject.toml
	python3 -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
