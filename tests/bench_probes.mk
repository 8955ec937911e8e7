# The costs step's method, tried in user mode with the very objects that the image links.

BENCH_PROBES_OBJECTS := $(call objects,$(addprefix costs/,sampler.c probes.c controls.c \
	working_set.c loops.asm instructions.asm) kernel/cpu/clock.c kernel/cpu/processor.c \
	kernel/firmware/firmware.c kernel/guest/ring.c $(addprefix kernel/lib/,statistics.c string.c text.c))

$(BUILD)/bench_probes: tests/bench/probes.c tests/bench/user_mode.c $(BENCH_PROBES_OBJECTS)
	$(call step,LD) $(CC) $(COMMON_FLAGS) -O2 -D_GNU_SOURCE $^ -o $@

.PHONY: bench-probes
bench-probes: $(BUILD)/bench_probes ## Try the probes' verdicts on this CPU; COMPARISONS=200
	@$< $(COMPARISONS)
