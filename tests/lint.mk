# Formatting and static checks.

tree = $(sort $(shell find $(wildcard boot kernel smp ucode costs tools tests) -type f -name '$(1)'))
C_FILES = $(call tree,*.c)
# The analyser's default budget takes several times as long.
TIDY_FLAGS = $(COMMON_FLAGS) -D_GNU_SOURCE $(EFI_FLAGS) -fno-caret-diagnostics \
	-Xclang -analyzer-config -Xclang max-nodes=30000

tidy = printf '%s\n' $(1) | xargs -P $(JOBS) -I{} clang-tidy --quiet {} -- $(TIDY_FLAGS) $(2)

.PHONY: lint format compile_commands.json

lint: ## Run clang-format, clang-tidy, flake8, mypy, shellcheck and the checks of includes and imports
	@tests/check_layers.sh
	@$(PYTHON) tests/check_imports.py
	@clang-format --dry-run --Werror $(C_FILES) $(call tree,*.h)
	@$(PYTHON) -m flake8 tools/ucodebench tools tests
	@$(PYTHON) -m mypy tools/ucodebench tools/ucbench
	@shellcheck .ci/run $(call tree,*.sh)
	@$(call tidy,$(filter $(SOURCES),$(C_FILES)),-ffreestanding)
	@$(call tidy,$(filter-out $(SOURCES),$(C_FILES)))

format: ## Format the C files
	@clang-format -i $(C_FILES) $(call tree,*.h)

compile_commands.json: ## Write a compile database for editors (needs bear)
	bear -- $(MAKE) -B test-programs
