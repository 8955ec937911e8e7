# Linux's own late loader as a witness, in QEMU. It is no part of `make test`.

WITNESS_LINUX := 6.12
WITNESS := $(BUILD)/witness

.PHONY: witness

$(WITNESS)/bzImage: tests/witness/build_linux.sh tests/witness/linux.config
	@tools/setup.sh flex bison bc libelf-dev xz-utils cpio
	@echo "Building Linux $(WITNESS_LINUX), once: a download of 150 MB, and some minutes"
	@$< linux-source-$(WITNESS_LINUX) $(@D) $(JOBS)

$(WITNESS)/init: tests/witness/init.c
	$(call step,CC) $(CC) $(COMMON_FLAGS) -static -s $< -o $@

# Linux's tree goes once it is built, since every run of make searches build/.
witness: all $(WITNESS)/bzImage $(WITNESS)/init ## Compare our load with Linux's, which it builds
	@rm -rf $(WITNESS)/spent
	@PYTHONPATH=tools:tests $(PYTHON) -m witness.compare $(WITNESS) $(WITNESS_LINUX)
