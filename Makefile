# make            build into build/bin and build/lib; installs nothing
# make demo       install what is missing, build, and tour a small cluster
# make check      install what is missing, build, and test
# make install    into PREFIX (/usr/local), under DESTDIR; make uninstall removes it, and make deb packs it
# make check-install  installs the package, and a clone, in a private mount namespace; it needs root
# make lint       format, static analysis, layering, and the freshness of docs/services.md
# make sanitize   the tests under ASan and UBSan
# make check-jdks the system tests on JDK 8, 11, 17, 21 and 25
# make bench      speed and memory, beside the peers
# make fuzz       libFuzzer on each reader of untrusted bytes, for ten minutes each
# make soak       half an hour of JVMs and tools that come and go, to find leaks
# make faults     200 seeded faults under load; FAULTS and SEED change that
# make endure     ten minutes of every profile at its shortest interval, on a loaded Tomcat
# make format, make reference, make clean

PACKAGES := tools/setup/packages.sh
BUILD ?= build
JOBS ?= $(shell nproc)

# The rules are in a second file, so that they see the packages that this one has just installed.
RULES = +@$(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS)) -f tools/setup/rules.mk BUILD=$(BUILD)

.NOTPARALLEL:
.PHONY: install uninstall deb check-install all demo check lint sanitize check-jdks bench fuzz soak faults endure format reference clean

all:
	@$(PACKAGES) check build
	$(RULES) all

install: all
	@tools/packaging/install.sh install $(BUILD)

uninstall:
	@tools/packaging/install.sh uninstall $(BUILD)

deb:
	@$(PACKAGES) install build deb
	$(RULES) all
	@tools/packaging/deb.sh $(BUILD)

check-install:
	@$(PACKAGES) install build test deb
	@tests/install.sh

demo:
	@$(PACKAGES) install build
	$(RULES) all demo-files
	@tools/demo/demo.sh $(BUILD)

check:
	@$(PACKAGES) install build test
	$(RULES) test-files
	@tests/run.sh $(BUILD) $(TESTS)

sanitize:
	@$(PACKAGES) install build test
	$(RULES) BUILD=$(BUILD)/sanitize SANITIZE=1 test-files
	@tests/run.sh $(BUILD)/sanitize $(TESTS)

faults:
	@$(PACKAGES) install build test
	$(RULES) test-files
	@PATH="$$PATH:/usr/sbin" OMIS_FAULTS=$(or $(FAULTS),200) OMIS_FAULT_SEED=$(or $(SEED),0) $(BUILD)/tests/system/faults

endure:
	@$(PACKAGES) install build test
	$(RULES) test-files
	@OMIS_TEST_MINUTES=$(or $(MINUTES),10) OMIS_TEST_FILTER='a_loaded_tomcat*' $(BUILD)/tests/system/profile

check-jdks:
	@$(PACKAGES) install build test
	$(RULES) test-files
	@tests/jdks.sh $(BUILD) $(JDKS)

lint:
	@$(PACKAGES) install build test lint
	$(RULES) lint

bench:
	@$(PACKAGES) install build test bench
	$(RULES) bench-files
	@tests/bench/run.sh $(BUILD) $(PARTS)

fuzz:
	@$(PACKAGES) install build test fuzz
	$(RULES) BUILD=$(BUILD)/fuzz CC=clang SANITIZE=1 FUZZ=1 fuzz-files
	@tests/fuzz/run.sh $(BUILD)/fuzz $(or $(MINUTES),10) $(TARGETS)

soak:
	@$(PACKAGES) install build test
	$(RULES) soak-files
	@$(BUILD)/tests/soak/soak $(or $(MINUTES),30) $(PACE)

format reference:
	$(RULES) $@

clean:
	rm -rf $(BUILD)
