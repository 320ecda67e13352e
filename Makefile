PYTHON ?= python3
BIN := .venv/bin
DEMO := $(BIN)/dumps-assets --config demo/dumps.toml
export DAGSTER_DISABLE_TELEMETRY := 1
unexport DAGSTER_HOME

.PHONY: demo ui test quick lint bench soak docs lock

demo: .venv/installed demo/dumps.toml
	$(DEMO) run --snapshot 2026-10
	$(DEMO) run --snapshot 2026-11
	@echo
	@echo "Open demo/dumps/index.html in a browser to see it all, or try:"
	@echo "  make ui    # assets, checks and runs, at http://127.0.0.1:3000"
	@echo "  $(DEMO) sql 'SELECT snapshot, wiki_db, count(*) FROM revision GROUP BY ALL ORDER BY ALL'"

ui: .venv/installed demo/dumps.toml
	$(DEMO) ui

test: lint
	.ci/install mariadb-server chromium openjdk-17-jre-headless lbzip2 serdi mediawiki php-cli php-sqlite3 php-gd \
		radosgw ceph-mon ceph-osd postgresql
	.ci/install-mysql .venv/mysql
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

quick: lint
	$(BIN)/pytest -n 2 --dist loadfile -m quick $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: .venv/installed
	.ci/install mariadb-server openjdk-17-jre-headless libmariadb-java mydumper lbzip2 serdi zstd \
		mediawiki php-cli php-mysql radosgw ceph-mon ceph-osd
	$(BIN)/python -m benchmarks $(ARGS)

soak: .venv/installed
	KILLS=100 $(BIN)/pytest dumps_assets_tests/faults/test_kills.py dumps_assets_tests/buckets/test_runs.py -k kill

docs: .venv/installed
	$(BIN)/python -m dumps_assets.tables.reference > docs/tables.md
	$(BIN)/python -m dumps_assets.history.reference > docs/history-columns.md

lock:
	uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate \
		pyproject.toml --output-file requirements.lock

demo/dumps.toml: | .venv/installed
	$(BIN)/dumps-assets init demo --sample --quiet

.venv/installed: requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: set PYTHON")'
	$(PYTHON) -m venv .venv
	@echo "Installing the dependencies, which takes a minute or two."
	$(BIN)/pip install --quiet --use-pep517 --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --editable .
	$(BIN)/python -m compileall -q dumps_assets
	touch $@
