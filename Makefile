# Each target makes the virtual environment that it needs.
PYTHON ?= python3
JAVA := $(if $(JAVA_HOME),$(JAVA_HOME)/bin/java,java)
SUDO := $(if $(filter 0,$(shell id -u)),,sudo -n)

.PHONY: demo test test-all lint docs benchmark java

demo: java .venv/.report
	.venv/bin/fcerr demo demo

test: java .venv/.dev
	.venv/bin/pytest -m "not slow"

# The slow tests need Debian's postgresql, libpostgresql-jdbc-java and chromium, and are skipped without them.
test-all: test .venv-spark35/.test
	.venv/bin/pytest -m slow
	.venv/bin/pytest -m portable --remote "local[2]"
	.venv-spark35/bin/pytest -m portable

lint: .venv/.dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

docs: .venv/.dev
	.venv/bin/python docs/update_metrics.py

benchmark: java .venv/.benchmark
	.venv/bin/python benchmarks/run.py

java:
	@$(JAVA) -version 2>&1 | grep -Eq 'version "(1[7-9]|[2-9][0-9])' || { \
	  test -z "$(JAVA_HOME)" && command -v apt-get >/dev/null && $(SUDO) apt-get update -q && \
	  { $(SUDO) apt-get install -qy openjdk-17-jre-headless || $(SUDO) apt-get install -qy default-jre-headless; }; } || { \
	  echo "Spark needs Java 17 or newer$(if $(JAVA_HOME),; JAVA_HOME names another). Run:"; \
	  if test -n "$(JAVA_HOME)"; then echo "  unset JAVA_HOME"; \
	  elif command -v brew >/dev/null; then echo "  brew install --cask temurin@17"; \
	  elif command -v dnf >/dev/null; then echo "  sudo dnf install java-21-openjdk-headless"; \
	  else echo "  sudo apt-get install openjdk-17-jre-headless"; fi; exit 1; }

.venv/.%: pyproject.toml
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --editable ".[$*]"
	touch $@

.venv-spark35/.test: pyproject.toml
	$(PYTHON) -m venv .venv-spark35
	.venv-spark35/bin/pip install --quiet --editable ".[test]" "pyspark==3.5.*"
	touch $@
