# The program behind `ucodebench snapshot`, linked from the very objects that the images have.

SNAPSHOT_OBJECTS := $(call objects,$(call sources_in,costs/forms) \
	$(addprefix costs/,step.c measure.c sampler.c impact.c core.c probes.c controls.c \
		working_set.c loops.asm instructions.asm) \
	$(addprefix kernel/,log.c cpu/clock.c cpu/processor.c firmware/firmware.c guest/ring.c) \
	$(addprefix kernel/lib/,checksum.c statistics.c string.c text.c) \
	smp/cpus.c smp/topology.c ucode/features.c)

all: $(BUILD)/ucodebench-snapshot $(BUILD)/probes.txt

$(BUILD)/snapshot/%.o: tools/snapshot/%.c $(COMPILER) VERSION
	$(call step,CC) $(CC) $(COMMON_FLAGS) -O2 -D_GNU_SOURCE -MMD -MP -c $< -o $@

$(BUILD)/ucodebench-snapshot: $(BUILD)/snapshot/main.o $(BUILD)/snapshot/user_mode.o \
		$(SNAPSHOT_OBJECTS)
	$(call step,LD) $(CC) -Wl,-z,relro,-z,now $^ -o $@

# The names that --allow slower= takes.
$(BUILD)/probes.txt: $(BUILD)/ucodebench-snapshot
	$(call step,GEN) $< --names >$@
