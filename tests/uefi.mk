# The launcher that the UEFI tests put between OVMF and ucodebench.efi.

LAUNCHER_OBJECTS := $(patsubst %,$(BUILD)/image/%.o,\
	$(wildcard tests/emulator/launcher/*.c tests/emulator/launcher/*.asm))

$(LAUNCHER_OBJECTS): KERNEL_FLAGS += $(EFI_FLAGS) -fno-strict-aliasing

$(BUILD)/image/launcher.so: $(LAUNCHER_OBJECTS)
	$(call step,LD) $(link_efi) $(EFI_LIBRARIES)/libefi.a

$(BUILD)/launcher.efi: $(BUILD)/image/launcher.so
	$(call step,EFI) $(to_efi)

test-programs: $(BUILD)/launcher.efi
