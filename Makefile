PYTHON ?= $(shell for p in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$p -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$p && break; done)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
PYTEST := $(BIN)/pytest -n 4 --dist worksteal
SCHEMAS := .tools/github-api.json .tools/slack-api .tools/telegram-api.json

.PHONY: run test test-all bench chaos short-chaos cluster check install-check format docs tools

run: .venv/.run  ## Start the bot from bot.yaml
	@exec $(BIN)/crewline run

test: .venv/.dev tools $(SCHEMAS)  ## Run the tests, most on one platform; FEATURE=teams runs one feature's
	$(PYTEST) $(FEATURE:%=tests/bot/features/%) $(ARGS)

test-all: .venv/.dev tools $(SCHEMAS)  ## Run every test on every platform and with every agent
	$(PYTEST) --all-variants $(FEATURE:%=tests/bot/features/%) $(ARGS)

bench: .venv/.dev tools  ## Measure speed and memory against a bare Bolt app
	$(BIN)/python -m bench $(ARGS)

chaos: .venv/.dev  ## The crash campaign: 300 kills and 5,000 messages
	$(BIN)/python -m bench.chaos $(ARGS)

short-chaos: .venv/.dev  ## The part of it that CI runs
	$(BIN)/python -m bench.chaos --brief --rates lifted --seed 1 --kills 15 --messages 150

cluster: .venv/.dev  ## Try two gateways and two hosts, with PostgreSQL and NATS, on this machine
	@exec $(BIN)/python -m bench.trial

check: .venv/.dev  ## Format, lint, types and import rules
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install-check: .venv/.dev tools  ## Try a wheel, and an install from git
	.ci/install-check

format: .venv/.dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

docs: .venv/.dev  ## Write docs/commands.md from the commands' declarations
	$(BIN)/python -m bot.gateway.command_reference > docs/commands.md

tools: .tools/.installed .tools/gitea/.installed  ## The agent CLIs and the Gitea that the tests drive

$(BIN)/python:
	@test -n "$(PYTHON)" || { echo "Crewline needs Python 3.11 or later."; exit 1; }
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/.run: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Crewline into .venv"
	@$(INSTALL) -e .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Crewline and its test tools into .venv"
	@$(INSTALL) uv
	@$(BIN)/uv pip install --quiet --system-certs --python .venv -c constraints.txt -e '.[dev]'
	@touch $@ .venv/.run

.tools/.installed: tests/agents.json
	@tests/install-agents

.tools/gitea/.installed: tests/install-gitea
	@tests/install-gitea

.tools/github-api.json: tests/install-github-api | .tools/.installed
	@tests/install-github-api

.tools/slack-api: $(wildcard tests/harness/slack_schema/*) | .tools/.installed
	@tests/harness/slack_schema/install

.tools/telegram-api.json: tests/harness/telegram_schema.py | .venv/.dev
	@$(BIN)/uv run --quiet --system-certs --python $(BIN)/python --script $< $@
