PYTHON ?= python3

# Downloads and builds live outside the checkout and outside the caller's home.
export AGENTCAGE_CACHE ?= /var/tmp/agentcage-$(shell id -u)
export PIP_CACHE_DIR := $(AGENTCAGE_CACHE)/pip
export ANSIBLE_HOME := $(AGENTCAGE_CACHE)/ansible
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export PYTHONWARNINGS := ignore:DSA is deprecated

# Tests wait for pods and servers much of the time, so two cores can keep four workers going.
WORKERS ?= 4
PYTEST := .venv/bin/pytest -n $(WORKERS) --dist loadgroup --no-loadscope-reorder --durations=25
MOLECULE := tests/integration/test_molecule.py
LINTERS := lint-ansible lint-python lint-sanity lint-changelog

.PHONY: setup demo demo-down test test-slow test-day test-sensor bed lint $(LINTERS) pytest molecule bench docs lock release clean cache

setup: .venv/.installed

# Programs are run from the cache, and /var/tmp is open to all: refuse a folder that someone else made.
cache:
	@mkdir -p -m 755 "$(AGENTCAGE_CACHE)"
	@test -O "$(AGENTCAGE_CACHE)" -a ! -L "$(AGENTCAGE_CACHE)" || \
		{ echo "$(AGENTCAGE_CACHE) is not yours: set AGENTCAGE_CACHE to another folder."; exit 1; }

.venv/.installed: requirements-dev.txt | cache
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=/path/to/python3.11")'
	@case "$$PWD" in *:*) echo "Python can't make a virtual environment under a path with a colon."; exit 1;; esac
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || { \
		if [ "$$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then \
			echo "This Python lacks its venv module. On Debian and Ubuntu: sudo apt-get install python3-venv"; exit 1; fi; \
		apt-get update -qq; echo "Installing these system packages:"; \
		apt-get install --simulate --no-install-recommends python3-venv | awk '/^Inst /{print "  " $$2}'; \
		apt-get install -qqy --no-install-recommends python3-venv; }
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet -r requirements-dev.txt
	@touch $@

demo: setup
	@.venv/bin/python -m tests.bed.demo $(if $(KEEP),--keep)

demo-down: setup
	@.venv/bin/python -m tests.bed down demo

# The bed is prepared while the linters run. Molecule's scenarios then share the workers with the other tests.
test: setup
	@$(MAKE) --no-print-directory --jobs=2 --output-sync=target bed lint
	AGENTCAGE_REAL_KUBECONFIG= $(PYTEST) -m 'not slow'

# The gateway, learning, operations, AWX's jobs, the laptops' timer, real homes, an upgrade, and more: tests/schedule.py.
test-slow: bed
	$(PYTEST) -m slow

# A developer's day with the real toolchains. Needs root.
test-day: bed
	AGENTCAGE_DAY=1 .venv/bin/pytest '$(MOLECULE)::test_scenario[developer_day]' --capture=no

# Needs root and AGENTCAGE_TETRAGON; see CONTRIBUTING.md. RECORD=1 renews tests/recordings/sensor.
test-sensor: setup
	AGENTCAGE_RECORD=$(RECORD) .venv/bin/pytest tests/sensor --exitfirst --verbose --capture=no --durations=0

bed: setup
	.venv/bin/python -m tests.bed prepare

lint: $(LINTERS)

lint-ansible: setup
	.venv/bin/ansible-lint --offline

lint-python: setup
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	MYPYPATH=collections .venv/bin/mypy -p ansible_collections.agentcage.fleet.plugins -p tools

lint-sanity: setup
	.venv/bin/python -m tools.sanity

lint-changelog: setup
	.venv/bin/antsibull-changelog lint
	.venv/bin/antsibull-changelog lint-changelog-yaml --strict changelogs/changelog.yaml

pytest: bed
	$(PYTEST) --ignore=$(MOLECULE)

molecule: bed
	$(PYTEST) $(or $(foreach name,$(SCENARIOS),'$(MOLECULE)::test_scenario[$(name)]'),$(MOLECULE))

bench: setup
	PYTHONPATH=collections .venv/bin/python -m tests.benchmarks $(PARTS)

docs: setup
	PYTHONPATH=collections .venv/bin/python -m tools.policy_reference > docs/policy-reference.md
	PYTHONPATH=collections .venv/bin/python -m tools.policy_schema > docs/schemas/policy.schema.json

lock:
	uv pip compile --universal --python-version 3.11 --no-annotate --custom-compile-command "make lock" \
		requirements-dev.in -o requirements-dev.txt

# Moves the fragments into the changelog, as the version in galaxy.yml, and builds the tarball.
release: lint-changelog
	.venv/bin/antsibull-changelog release
	.venv/bin/ansible-galaxy collection build --force

clean:
	rm -rf .venv .ansible .hypothesis .mypy_cache .pytest_cache .ruff_cache
