# The kernel's own option parser, microcode readers and chooser, built for the host command.

LIBRARY_SOURCES := tools/library.c \
	$(addprefix kernel/,console.c console_option.c options.c text.c word.c) \
	$(addprefix ucode/,amd_file.c catalog.c choose.c cpio.c finding.c guard.c intel_file.c \
		intel_text.c match.c packing.c source.c update.c)
# -O3 vectorises the checksum, which is most of the work. The link drops the functions that no
# export reaches, and with them every call to the hardware.
LIBRARY_FLAGS := $(COMMON_FLAGS) -O3 -fPIC -fvisibility=hidden -ffunction-sections -MMD -MP

all: $(BUILD)/libucodebench.so

$(BUILD)/library/%.o: %.c
	$(call step,CC) $(CC) $(LIBRARY_FLAGS) -c $< -o $@

$(BUILD)/libucodebench.so: $(LIBRARY_SOURCES:%.c=$(BUILD)/library/%.o)
	$(call step,LD) $(CC) -shared -Wl,--no-undefined,--gc-sections $^ -o $@
