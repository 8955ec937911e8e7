# Which source files go into which program.

sources_in = $(sort $(wildcard $(foreach folder,$(1),$(folder)/*.c $(folder)/*.asm)))

# In every image. GRUB passes UEFI's tables on, so their readers are here too.
COMMON_SOURCES := $(call sources_in,boot kernel kernel/* smp ucode ucode/* costs costs/*) \
	boot/uefi/tables.c
MULTIBOOT_SOURCES := $(addprefix boot/multiboot/,entry.asm main.c info.c)
LINUX_SOURCES := $(addprefix boot/linux/,entry.asm main.c params.c)
UEFI_SOURCES := $(addprefix boot/uefi/,main.c files.c screen.c options.c unicode.c)
SOURCES := $(filter %.c,$(COMMON_SOURCES) $(MULTIBOOT_SOURCES) $(LINUX_SOURCES) $(UEFI_SOURCES))

# Headers whose #define lines NASM reads too.
SHARED_HEADERS := kernel/cpu/x86.h kernel/guest/guest_layout.h smp/trampoline.h costs/forms/layout.h

# These only make sense on bare hardware. Host tests link tests/fake/ in their place.
BARE_SOURCES := boot/multiboot/main.c boot/linux/main.c \
	$(addprefix boot/uefi/,main.c files.c screen.c) \
	kernel/cpu/descriptors.c kernel/cpu/paging.c kernel/lib/string.c smp/trampoline.c \
	kernel/guest/svm.c kernel/guest/vmx.c kernel/guest/vmcs.c

# The option parser, the microcode readers and the chooser, for the host command.
LIBRARY_SOURCES := tools/library.c boot/options.c kernel/cmdline.c kernel/lib/text.c \
	kernel/lib/statistics.c kernel/drivers/console.c \
	ucode/choose.c ucode/errata.c ucode/features.c $(call sources_in,ucode/files)
