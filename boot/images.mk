# The kernel images.

include boot/sources.mk

LINK_ADDRESS := 0x200000
KERNEL_FLAGS := $(COMMON_FLAGS) -O2 -ffreestanding -fpie -include kernel/lib/hidden.h \
	-mgeneral-regs-only -mno-red-zone -fno-stack-protector -fcf-protection=none \
	-fno-asynchronous-unwind-tables -Wframe-larger-than=8192
EFI_FLAGS := -isystem /usr/include/efi -isystem /usr/include/efi/x86_64 -DGNU_EFI_USE_MS_ABI \
	-fshort-wchar
EFI_LIBRARIES ?= /usr/lib

objects = $(1:%=$(BUILD)/image/%.o)
LAYOUTS := $(SHARED_HEADERS:%.h=$(BUILD)/image/%.inc)

all: $(BUILD)/ucodebench.bin $(BUILD)/ucodebench.efi $(BUILD)/ucodebench.bzImage

$(call objects,$(UEFI_SOURCES)): KERNEL_FLAGS += $(EFI_FLAGS)

$(BUILD)/image/%.c.o: %.c $(COMPILER) VERSION boot/images.mk
	$(call step,CC) $(CC) $(KERNEL_FLAGS) -MMD -MP -c $< -o $@

# Constants that C and NASM share are written once, as #define lines.
$(BUILD)/image/%.inc: %.h
	$(call step,GEN) sed -n 's/^#define/%define/p' $< >$@

NASM_FLAGS := -Werror -I. -I$(BUILD)/image -DLINK_ADDRESS=$(LINK_ADDRESS) -DVERSION='"$(VERSION)"'

$(BUILD)/image/%.asm.o: %.asm kernel/cpu/symbols.inc boot/long_mode.inc $(LAYOUTS) VERSION \
		boot/images.mk
	$(call step,NASM) nasm -f elf64 $(NASM_FLAGS) $< -o $@

$(call objects,costs/forms/forms.asm): costs/forms/macros.inc costs/forms/table.inc

# The images relocate themselves, and know only the one kind of relocation.
check_relocations = ! readelf -rW $@ | grep R_X86_64 | grep -v R_X86_64_RELATIVE

link_flat = ld -pie --no-dynamic-linker --hash-style=gnu -z text -z max-page-size=4096 \
	--no-warn-rwx-segments --defsym=LINK_ADDRESS=$(LINK_ADDRESS) -T linker.ld $(filter %.o,$^) -o $@

$(BUILD)/ucodebench.elf: $(call objects,$(COMMON_SOURCES) $(MULTIBOOT_SOURCES)) linker.ld
	$(call step,LD) $(link_flat) && $(check_relocations)

$(BUILD)/image/linux.elf: $(call objects,$(COMMON_SOURCES) $(LINUX_SOURCES)) linker.ld
	$(call step,LD) $(link_flat) && $(check_relocations)

$(BUILD)/ucodebench.bin $(BUILD)/image/linux.bin: %.bin: %.elf
	$(call step,BIN) objcopy -O binary $< $@

$(BUILD)/ucodebench.bzImage: boot/linux/setup.asm $(BUILD)/image/linux.bin $(LAYOUTS)
	$(call step,NASM) nasm -f bin $(NASM_FLAGS) -DPAYLOAD='"$(BUILD)/image/linux.bin"' \
		-DMEMORY_SIZE=0x$$(nm $(BUILD)/image/linux.elf | sed -n 's/ . image_end$$//p')-$(LINK_ADDRESS) \
		$< -o $@

# From gnu-efi 3.0.18 on, crt0 calls _entry, in a library that the kernel does not use.
link_efi = ld -shared -Bsymbolic --no-undefined -z nocombreloc -z noexecstack -z text -o $@ \
	--defsym=_entry=efi_main \
	-T $(EFI_LIBRARIES)/elf_x86_64_efi.lds $(EFI_LIBRARIES)/crt0-efi-x86_64.o $^ \
	$(EFI_LIBRARIES)/libgnuefi.a

$(BUILD)/image/efi.so: $(call objects,$(COMMON_SOURCES) $(UEFI_SOURCES) boot/uefi/sbat.asm)
	$(call step,LD) $(link_efi) && $(check_relocations)

# Without symbols: bytes after the last section would upset signing. No time stamp either.
to_efi = SOURCE_DATE_EPOCH=0 objcopy --strip-all --output-target efi-app-x86_64 \
	$(addprefix -j ,.text .reloc .rodata .data .dynamic .rela '.rela.*' .dynsym .sbat) $< $@

# No page is both written and run, which strict firmware wants declared: NX_COMPAT, in the PE
# header's DllCharacteristics. objcopy cannot set it. The optional CheckSum before it becomes 0,
# and the Subsystem between them stays 10.
declare_no_execute = printf '\0\0\0\0\12\0\0\1' | dd of=$@ bs=1 conv=notrunc status=none \
	seek=$$(($$(od -An -tu4 -j60 -N4 $@) + 88))

$(BUILD)/ucodebench.efi: $(BUILD)/image/efi.so
	$(call step,EFI) $(to_efi) && $(declare_no_execute)

.PHONY: debug
debug: export DEBUG_ARGS := $(value ARGS)
debug: all ## Boot in QEMU with ARGS, stopped until GDB attaches
	@echo "In another terminal: gdb $(BUILD)/ucodebench.elf -ex 'target remote $(BUILD)/gdb.socket'"
	qemu-system-x86_64 -nographic -nic none -smp 4 -kernel $(BUILD)/ucodebench.bin \
		-append "$$DEBUG_ARGS" -S -gdb unix:$(BUILD)/gdb.socket,server=on,wait=off
