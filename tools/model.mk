# The guest side of the CPU model. It is no part of any kernel image.

all: $(BUILD)/model.bin

$(BUILD)/model.bin: tools/ucbench/model/resident.asm
	$(call step,NASM) nasm -f bin -Werror $< -o $@
