# Host tests (the kernel's C files on a fake machine), emulator tests and fuzzing.

PORTABLE_SOURCES := $(filter-out $(BARE_SOURCES),$(SOURCES))
SUPPORT_SOURCES := $(sort $(wildcard tests/fake/*.c tests/support/*.c))
HOST_FLAGS := $(COMMON_FLAGS) -O1 -pthread -D_GNU_SOURCE -fno-omit-frame-pointer -MMD -MP

asan_CC := $(CC) -fsanitize=address,undefined -fno-sanitize-recover=all
tsan_CC := $(CC) -fsanitize=thread -DTHREAD_SANITIZER
fuzz_CC := clang -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all

# A program takes from the archive only the files that it needs.
define host_variant
$(BUILD)/$(1)/%.o: %.c $(COMPILER) tests/tests.mk
	$$(call step,CC) $$($(1)_CC) $$(HOST_FLAGS) -c $$< -o $$@

$(BUILD)/$(1)/kernel.a: $(patsubst %.c,$(BUILD)/$(1)/%.o,$(PORTABLE_SOURCES) $(SUPPORT_SOURCES))
	$$(call step,AR) rm -f $$@ && ar qcs $$@ $$^

$(BUILD)/$(1)/test_%: $(BUILD)/$(1)/tests/host/test_%.o $(BUILD)/$(1)/kernel.a
	$$(call step,LD) $$($(1)_CC) -pthread $$^ -lcmocka $$(TEST_LIBRARIES) -o $$@
endef
$(foreach variant,asan tsan fuzz mutate,$(eval $(call host_variant,$(variant))))
$(BUILD)/asan/test_qr: TEST_LIBRARIES := -lqrcodegen

# test_boot_* boot the fake machine, where threads are CPUs, so they run under TSan too.
HOST_TESTS += $(patsubst tests/host/%.c,$(BUILD)/asan/%,$(wildcard tests/host/test_*.c)) \
	$(patsubst tests/host/%.c,$(BUILD)/tsan/%,$(wildcard tests/host/test_boot_*.c))

is_selected = $(if $(ONLY),$(strip $(foreach word,$(ONLY),$(findstring $(word),$(1)))),yes)
SELECTED_TESTS := $(foreach test,$(HOST_TESTS),$(if $(call is_selected,$(test:$(BUILD)/%=%)),$(test)))

.PHONY: test test-programs
test-programs: all $(SELECTED_TESTS)

test: ## Run every test, or those named by ONLY="word ..."; CORPUS=folder adds real data
	@CORPUS='$(abspath $(CORPUS))' ONLY='$(strip $(ONLY))' QUICK='$(QUICK)' PYTHON=$(PYTHON) \
		MAKE='$(MAKE)' JOBS=$(JOBS) tests/run.sh $(SELECTED_TESTS)

RELEASE := 13
GOALS := run test
CHROOTS := /tmp/chroot

.PHONY: test-debian
test-debian: ## As root, try the README's commands on HEAD in a fresh Debian RELEASE=12 or 13
	@RELEASE='$(RELEASE)' GOALS='$(GOALS)' CC='$(CC)' CHROOTS='$(abspath $(CHROOTS))' \
		REUSE='$(REUSE)' CORPUS='$(abspath $(CORPUS))' ONLY='$(ONLY)' tests/chroot.sh
