PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: run test lint pytest docs install

run: install
	$(BIN)/python run_recbole_macl.py --model=MACL --dataset=ml-100k

test: install
	$(MAKE) --no-print-directory --jobs=2 lint pytest

lint:
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# In folder order, so that the few long tests of Ray are not left to the end, with a core idle.
pytest:
	$(BIN)/pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder

docs: install
	$(BIN)/python -c 'from recbole_macl.cli.help import settings_page; print(settings_page(), end="")' > docs/settings.md
	$(BIN)/python -c 'from recbole_macl.cli.stub import write_stub; write_stub()'

install: .venv/installed

.venv/installed: setup.cfg
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
