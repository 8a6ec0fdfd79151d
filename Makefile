BIN := .venv/bin
TRIALS := crashes races long_life limits hostile hostile_sources meaning unasked renames

.PHONY: demo test soak lower-bounds lint bench eval emacs references

demo: .venv/installed $(if $(filter local%,$(MODEL)),.venv/local)
	$(BIN)/python examples/demo.py $(MODEL)

test: .venv/installed emacs
	$(BIN)/pytest --numprocesses auto -m "not real_model"
	$(BIN)/pytest -m real_model

# The trials of docs/safety.md at full length.
soak: .venv/installed emacs
	ORGAGENT_SOAK=1 $(BIN)/python -m pytest --numprocesses auto -p tests.soak $(wildcard $(TRIALS:%=tests/*/test_%.py))

# The oldest releases that pyproject.toml allows.
lower-bounds: .venv/installed emacs
	scripts/check-lower-bounds

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed emacs
	$(BIN)/python -m benchmarks $(ONLY)

eval: MODEL ?= local
eval: .venv/installed .venv/local
	$(BIN)/orgagent eval --cases all --model $(MODEL)

references: .venv/installed
	$(BIN)/pip install --quiet --editable '.[references]'
	$(BIN)/pytest --numprocesses auto references

emacs:
	scripts/install-emacs

.venv/installed: pyproject.toml
	python3 -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

# The extra is apart from `dev`, since pip compiles llama.cpp for some minutes.
.venv/local: .venv/installed
	$(BIN)/pip install --quiet --editable '.[local]'
	touch $@
