# `make help` lists the targets.

# Users' text, which must never be expanded. From make 4.4 on, $(shell) would export and expand it.
unexport UCODE ARGS

BUILD := build
VERSION := $(file <VERSION)
# Debian's python3-* packages belong to this interpreter, whichever is first on PATH.
PYTHON ?= /usr/bin/python3
ifeq ($(origin CC),default)
CC := gcc
endif
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wvla
COMMON_FLAGS := -std=c11 -g -I. $(WARNINGS) -DVERSION='"$(VERSION)"' -ffile-prefix-map=$(CURDIR)=.

MAKEFLAGS += --no-print-directory --no-builtin-rules
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all help setup setup-run run clean

# `make -j setup run` must not compile before the compiler is installed.
ifneq ($(filter setup setup-run,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif

# Prints a short line for a build step; V=1 shows the command itself.
step = $(if $(V),,@printf '  %-5s %s\n' $(1) $@;) mkdir -p $(@D) &&

# Holds the last compiler's name. Objects depend on it, so that another CC rebuilds them.
COMPILER := $(BUILD)/compiler
ifneq ($(file <$(COMPILER)),$(CC))
.PHONY: $(COMPILER)
endif
$(COMPILER):
	@mkdir -p $(@D) && echo '$(CC)' >$@

include boot/images.mk
include $(wildcard tools/*.mk)
include $(wildcard tests/*.mk)

all: ## Build the kernel images and the host library

setup: ## Install the Debian packages for every command, test and linter
	@tools/setup.sh $$(sed 's/#.*//' packages.txt)
	@tests/fetch_linux.sh $(BUILD)/debian-linux || echo 'setup: the kexec tests will skip' >&2

setup-run: ## Install only the packages that `make run` needs
	@tools/setup.sh $$(sed '/^$$/q; s/#.*//' packages.txt) $(filter clang,$(CC))

run: all ## Compare a serial and a parallel load on the CPU model in QEMU
	@tools/ucodebench run

clean: ## Remove everything that was built
	rm -rf $(BUILD) compile_commands.json

help: ## List the targets
	@sed -n 's/^\([a-z_.-]*\):.*## /\1\t/p' $(filter-out %.d,$(MAKEFILE_LIST)) | sort | expand -t 24

-include $(shell find $(BUILD) -name '*.d' -type f 2>/dev/null)
