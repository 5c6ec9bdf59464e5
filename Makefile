# Meson does the building. Each target first installs the Debian packages that it lacks.

BUILD ?= build
PREFIX ?= /usr/local
MESON_FLAGS ?=
TEST_FLAGS ?=
ROWS ?=
FUZZ_TARGETS ?= compiler ctf2 recording tsdl verifier
FUZZ_SECONDS ?= 600
SOAK_ROUNDS ?= 1000

PYTHON := /usr/bin/python3
NEED := scripts/install-packages

# $(call build,OPTIONS) configures $(BUILD) if that is still to do, and brings it up to date.
define build
	@test -f $(BUILD)/build.ninja || meson setup $(BUILD) $(MESON_FLAGS) $(1)
	$(if $(1),@meson configure $(BUILD) $(1) >/dev/null)
	ninja -C $(BUILD)
endef

.PHONY: all build-tests test soak demo bench figures fuzz lint install deb clean
.NOTPARALLEL:

all:
	@$(NEED) build
	$(call build)

build-tests:
	@$(NEED) build demo test
	$(call build,-Dtests=true)

test: build-tests
	@$(PYTHON) -m pytest tests --build=$(BUILD) --numprocesses=auto --maxprocesses=8 $(TEST_FLAGS)

soak: all
	@$(NEED) test
	DOWSE_SOAK_ROUNDS=$(SOAK_ROUNDS) $(PYTHON) -m pytest tests/system/test_soak.py --build=$(BUILD)

demo: all
	@$(NEED) demo
	$(BUILD)/dowse -s examples/sqlite.d -c 'sqlite3 :memory: ".read examples/work.sql"'

bench: all
	@$(NEED) demo bench
	@$(PYTHON) -m bench --build=$(BUILD) $(ROWS)

# Runs every row, and rewrites the table in docs/performance.md.
figures: ROWS = --write
figures: bench

# libFuzzer needs clang, so this has a build folder of its own.
fuzz:
	@$(NEED) build test fuzz
	scripts/fuzz $(BUILD)-fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

lint:
	@$(NEED) build demo test lint
	$(call build,-Dtests=true)
	scripts/lint --build=$(BUILD) $(FILES)

# The installed tree finds its parts relative to the command, so the prefix is only a place to
# copy to, and changing it rebuilds nothing.
install: all
	meson install -C $(BUILD) --no-rebuild --strip --destdir '$(abspath $(DESTDIR)$(PREFIX))'

# Debian's tools choose the flags and the folders, so this has a build folder of its own.
deb:
	@$(NEED) build deb
	packaging/make-deb $(BUILD)-deb

clean:
	rm -rf $(BUILD)
