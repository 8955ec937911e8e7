# The kernel's microcode parsing and choosing, built for the host command.

LIBRARY_SOURCES := tools/library.c kernel/text.c $(addprefix ucode/,amd_file.c catalog.c choose.c \
	cpio.c finding.c guard.c intel_file.c intel_text.c match.c packing.c source.c update.c)
# -O3 vectorises the checksum, which is most of the work.
LIBRARY_FLAGS := $(COMMON_FLAGS) -O3 -fPIC -fvisibility=hidden -MMD -MP

all: $(BUILD)/libucodebench.so

$(BUILD)/library/%.o: %.c
	$(call step,CC) $(CC) $(LIBRARY_FLAGS) -c $< -o $@

$(BUILD)/libucodebench.so: $(LIBRARY_SOURCES:%.c=$(BUILD)/library/%.o)
	$(call step,LD) $(CC) -shared -Wl,--no-undefined $^ -o $@
