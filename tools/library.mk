# The kernel's own option parser, microcode readers and chooser, built for the host command.

# The link drops the functions that no export reaches, and with them every call to the hardware.
LIBRARY_FLAGS := $(COMMON_FLAGS) -O2 -fPIC -fvisibility=hidden -ffunction-sections -MMD -MP

all: $(BUILD)/libucodebench.so

$(BUILD)/library/%.o: %.c $(COMPILER)
	$(call step,CC) $(CC) $(LIBRARY_FLAGS) -c $< -o $@

$(BUILD)/libucodebench.so: $(LIBRARY_SOURCES:%.c=$(BUILD)/library/%.o)
	$(call step,LD) $(CC) -shared -Wl,--no-undefined,--gc-sections $^ -o $@
