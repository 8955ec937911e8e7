# The fake machine.

# Its threads take turns that ThreadSanitizer must not see, so its own state would look raced.
$(BUILD)/tsan/tests/fake/%.o: HOST_FLAGS += -fno-sanitize=thread

# The kernel as it is compiled for ThreadSanitizer, with counting hooks in the sanitizer's place.
CONTENTION := $(BUILD)/tsan/tests/contention
HOST_TESTS += $(CONTENTION)/test_contention
$(CONTENTION)/counts.o: HOST_FLAGS += -fno-sanitize=thread -fno-builtin
$(CONTENTION)/test_contention: $(CONTENTION)/test_contention.o $(CONTENTION)/counts.o \
		$(BUILD)/tsan/kernel.a
	$(call step,LD) $(CC) -pthread $^ -lcmocka -o $@

.PHONY: contention model-check
contention: $(CONTENTION)/test_contention ## Count the CPUs that share each cache line in the window
	@$<

model-check: ## Check the model of the rendezvous with Spin; MODEL_CPUS=5 searches further
	@$(PYTHON) -m pytest -q -s tests/spin
