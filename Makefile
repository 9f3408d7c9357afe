# Every target does its own set-up. `make test PYTHON=python3.9 VENV=.venv-3.9` picks another Python.
PYTHON ?= python3
VENV ?= .venv
CONSTRAINTS ?=
PYTEST_FLAGS ?=
# `make test CONDOR_SUITE=testing` gives the pools the HTCondor of that Debian suite, and CONDOR_VIA=sweep or hook one route.
export CONDOR_SUITE CONDOR_VIA
BIN := $(VENV)/bin
SOURCES := pyproject.toml $(shell find hook watchdog condor_config.d -not -path '*__pycache__*')

.PHONY: demo demo-pool quick replay test stock-tests other-tests test-vm test-upgrade test-crowd test-recipes lint scorecard bench bench-pool bench-summary dist lint-packages fuzz tools

demo: $(VENV)/installed
	@$(BIN)/python -m tests.demo

demo-pool: $(VENV)/installed tools
	@$(BIN)/python -m tests.pool.demo

quick: $(VENV)/installed $(VENV)/with-test
	$(BIN)/pytest --numprocesses 2 -m quick $(PYTEST_FLAGS)

# `make replay RENEW=1` writes the golden file anew, and FILE=... shows a recording of `run`.
replay: $(VENV)/installed
	@$(BIN)/python -m tests.replay.golden $(if $(RENEW),--renew) $(FILE)

# Most tests wait more than they compute, so four workers suit two cores. The paced scenarios run dozens of jobs at
# once, and need both. Stock pools wait for minutes on end, so they take no worker's place, and report at their end.
# They end first, so two more files follow them there.
# Status 5 means that PYTEST_FLAGS picked no test of that part.
PACED := tests/scenarios/test_paced.py
STOCK := $(addprefix tests/pool/test_,install_proof.py knobs.py stock.py snakemake.py two_users.py)
test: $(VENV)/installed $(VENV)/with-test tools
	@$(MAKE) --no-print-directory --jobs 2 --keep-going stock-tests other-tests

stock-tests:
	@report=$$($(BIN)/pytest $(STOCK) $(PYTEST_FLAGS) 2>&1); status=$$?; printf '\n%s\n' "$$report"; [ $$status = 0 ] || [ $$status = 5 ]

other-tests:
	$(BIN)/pytest --numprocesses 4 --dist loadfile $(addprefix --ignore ,$(PACED) $(STOCK)) $(PYTEST_FLAGS) || [ $$? = 5 ]
	$(BIN)/pytest $(PACED) $(PYTEST_FLAGS) || [ $$? = 5 ]

test-vm: $(VENV)/installed $(VENV)/with-test
	@tests/install-tools vm
	$(BIN)/pytest tests/vm/test_guest.py $(PYTEST_FLAGS)

test-upgrade: $(VENV)/installed $(VENV)/with-test tools
	$(BIN)/pytest tests/upgrade/test_from_last_release.py $(PYTEST_FLAGS)

test-crowd: $(VENV)/installed $(VENV)/with-test tools
	$(BIN)/pytest tests/crowd/test_hung_at_once.py $(PYTEST_FLAGS)

test-recipes: $(VENV)/installed $(VENV)/with-test tools
	$(BIN)/pytest tests/recipes/test_workflow_managers.py $(PYTEST_FLAGS)

lint: $(VENV)/with-test $(VENV)/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict

scorecard: $(VENV)/installed $(VENV)/with-scorecard
	@tests/install-tools scorecard
	@[ -x .venv-julia/bin/julia ] || micromamba create --quiet --yes --prefix $(CURDIR)/.venv-julia \
		--override-channels --channel conda-forge julia
	@PATH="$$PATH:$(CURDIR)/.venv-julia/bin" $(BIN)/python -m tests.scenarios.scorecard \
		$(if $(RECORD),--record) $(if $(LONG_TICKS),--long-ticks) $(ROWS)

bench: $(VENV)/installed tools
	@$(BIN)/python -m tests.benchmarks.tick_cost
	@$(BIN)/python -m tests.benchmarks.verdict_cost
	@$(BIN)/python -m tests.benchmarks.watch_cost

bench-pool: $(VENV)/installed tools
	@$(BIN)/python -m tests.benchmarks.pool_cost $(PARTS)

bench-summary: $(VENV)/installed tools
	@$(BIN)/python -m tests.benchmarks.summary_cost

# `make dist KINDS=pyz` builds only some of pyz, wheel, deb and rpm.
dist: | $(BIN)/python
	@if [ -z "$(KINDS)" ] && [ "$$(id -u)" = 0 ] && command -v apt-get > /dev/null && ! command -v rpmbuild > /dev/null; \
		then apt-get update -qq && apt-get install -y -qq --no-install-recommends rpm; fi
	@$(BIN)/python packaging/build.py $(KINDS)

lint-packages: dist
	@command -v lintian > /dev/null && command -v rpmlint > /dev/null || apt-get install -y -qq --no-install-recommends lintian rpmlint
	lintian --fail-on error dist/*.deb
	rpmlint --config packaging/rpmlint.toml dist/*.rpm

fuzz: $(VENV)/installed $(VENV)/with-fuzz
	$(BIN)/python -m tests.fuzz.parsers $(SECONDS_EACH)

tools:
	@tests/install-tools

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# A real install and not an editable one, so that the tests see what users get.
$(VENV)/installed: $(SOURCES) | $(BIN)/python
	$(BIN)/pip install --quiet . $(CONSTRAINTS)
	@touch $@

$(VENV)/with-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet '.[$*]' $(CONSTRAINTS)
	@touch $@
