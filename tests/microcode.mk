# test_linear_work counts the basic blocks that the microcode readers run, so it needs its own
# build of them.

$(BUILD)/counted/%.o: %.c $(COMPILER)
	$(call step,CC) $(CC) $(HOST_FLAGS) -fsanitize-coverage=trace-pc -c $< -o $@

$(BUILD)/asan/test_linear_work: $(BUILD)/asan/tests/host/test_linear_work.o \
		$(patsubst %.c,$(BUILD)/counted/%.o,$(filter ucode/%,$(LIBRARY_SOURCES))) \
		$(BUILD)/asan/kernel.a
	$(call step,LD) $(asan_CC) -pthread $^ -lcmocka -o $@
