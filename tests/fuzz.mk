# libFuzzer on every tests/fuzz/fuzz_NAME.c. tests/fuzz/fuzz.h says how to write one.

FUZZ ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(sort $(wildcard tests/fuzz/fuzz_*.c)))
FUZZ_SECONDS ?= 300
# The length of the quick pass. FUZZ_RUNS_NAME sets it for one target, to take about 2 s.
FUZZ_RUNS := 20000
FUZZ_RUNS_mp_table := 40000
FUZZ_RUNS_options := 8000
FUZZ_RUNS_smbios := 50000

.PHONY: fuzz fuzz-quick

fuzz: $(FUZZ:%=fuzz-long-%) ## Fuzz each parser for FUZZ_SECONDS=300; FUZZ=acpi picks one

fuzz-quick: ## Fuzz each parser briefly, with a fixed seed and number of runs
	@$(MAKE) -s -j$(JOBS) $(FUZZ:%=fuzz-seeded-%)

$(BUILD)/fuzz/fuzz_%: $(BUILD)/fuzz/tests/fuzz/fuzz_%.o $(BUILD)/fuzz/tests/fuzz/seeds.o \
		$(BUILD)/fuzz/kernel.a
	$(call step,LD) $(fuzz_CC) -fsanitize=fuzzer -pthread $^ -lcmocka -o $@

# Runs $< on the folder of inputs $(1) with the flags $(2). The program takes a failing input,
# which is saved beside it, as its argument to repeat the failure.
run_fuzzer = mkdir -p $(1) && \
	if FUZZ_SEEDS=$(1) $< -timeout=25 -artifact_prefix=$<- $(2) $(1) >$(1).log 2>&1; \
	then echo "fuzz_$*: $$(grep '^Done' $(1).log), no finding"; \
	else tail -n 60 $(1).log; exit 1; fi

# Inputs that reached new code are kept, so each long run carries on from the last.
fuzz-long-%: $(BUILD)/fuzz/fuzz_%
	@$(call run_fuzzer,$(BUILD)/fuzz/long/$*,-max_total_time=$(FUZZ_SECONDS))

fuzz-seeded-%: $(BUILD)/fuzz/fuzz_%
	@rm -rf $(BUILD)/fuzz/quick/$*
	@$(call run_fuzzer,$(BUILD)/fuzz/quick/$*,-seed=1 -reload=0 -runs=$(or $(FUZZ_RUNS_$*),$(FUZZ_RUNS)))
