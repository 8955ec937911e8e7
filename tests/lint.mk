# Formatting and static checks.

tree = $(sort $(shell find $(wildcard boot kernel smp ucode l1tf tools tests) -type f -name '$(1)'))
C_FILES = $(call tree,*.c)
TIDY_FLAGS = $(COMMON_FLAGS) -D_GNU_SOURCE $(EFI_FLAGS)

.PHONY: lint format compile_commands.json

lint: ## Run clang-format, clang-tidy, flake8, mypy, shellcheck and the layer check
	@tests/check_layers.sh
	@clang-format --dry-run --Werror $(C_FILES) $(call tree,*.h)
	@$(PYTHON) -m flake8 tools/ucodebench tools tests
	@$(PYTHON) -m mypy tools/ucodebench tools/ucbench
	@shellcheck .ci/run $(call tree,*.sh)
	@printf '%s\n' $(C_FILES) | xargs -P $(JOBS) -I{} clang-tidy --quiet {} -- $(TIDY_FLAGS) \
		-fno-caret-diagnostics

format: ## Format the C files
	@clang-format -i $(C_FILES) $(call tree,*.h)

compile_commands.json: ## Write a compile database for editors (needs bear)
	bear -- $(MAKE) -B test-programs
