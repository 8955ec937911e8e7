# Mutation testing: do the host tests notice a wrong condition? It is no part of `make test`.

# Without the sanitizers' libraries, which take most of a short test's time.
mutate_CC := $(CC) -fsanitize=undefined -fsanitize-undefined-trap-on-error
MUTATE_TESTS := choose choose_among guards barrier stamps strategy \
	$(addprefix boot_,aborts amd deadlines faults labels ladder like \
		promises ramp runs startup states strategies vendors)
MUTATE_INPUTS := $(patsubst %,$(BUILD)/mutate/tests/%.o,mutate/one_case \
	$(MUTATE_TESTS:%=host/test_%))

.PHONY: mutate
mutate: all ## Plant bugs in the kernel and the checks, and count those caught; ONLY="word ...", SAMPLE=, SEED=
	@nice $(MAKE) -s -j$(JOBS) $(BUILD)/mutate/kernel.a $(MUTATE_INPUTS)
	@PYTHONPATH=tests nice $(PYTHON) -m mutate.run --jobs $(JOBS) --only '$(ONLY)' \
		$(if $(SAMPLE),--sample $(SAMPLE)) $(if $(SEED),--seed $(SEED)) \
		--objects $(BUILD)/mutate/kernel.a $(MUTATE_INPUTS) --killers $(BUILD)/mutate/killers.json \
		--compiler '$(mutate_CC) $(HOST_FLAGS)'
