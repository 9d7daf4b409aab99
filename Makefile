PYTHON ?= python3
BIN := .venv/bin
# TextAttack holds transformers below 5, so it gets an environment of its own. That also tests both majors.
EXTRA := .venv-textattack/bin
# The tests start hundreds of processes. Without cached bytecode, each would compile every module anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-long test-quick test-textattack lint benchmark

run: $(BIN)/.installed
	$(BIN)/benchbox run suites/asr.yaml

test: $(BIN)/.ready
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m 'not long'

test-long: $(BIN)/.ready
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m long

test-quick: $(BIN)/.ready
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m 'not slow and not network'

test-textattack: $(EXTRA)/.ready
	$(EXTRA)/pytest tests/adapter tests/speech/test_models.py tests/text/test_hf_classifier.py tests/text/test_transformers.py

lint: $(BIN)/.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/zizmor --offline --quiet .github/workflows

benchmark: $(EXTRA)/.ready
	$(EXTRA)/python -m pip install --quiet --group benchmarks
	$(EXTRA)/python benchmarks/run.py $(ROWS)

# .installed marks an environment that has benchbox, and .ready one that has the developers' tools as well.
$(BIN)/.installed: pyproject.toml
	$(call install,.venv,.)

$(BIN)/.ready: pyproject.toml
	$(call install,.venv,.[dev])
	touch $(BIN)/.installed

$(EXTRA)/.ready: pyproject.toml
	$(call install,.venv-textattack,.[dev$(COMMA)textattack])

COMMA := ,
define install
$(PYTHON) -m venv $(1)
$(1)/bin/python -m pip install --quiet --upgrade pip
$(1)/bin/python -m pip install --quiet --editable '$(2)'
touch $@
endef
