# Boot media.

.PHONY: iso

# These reach the command through the environment, unexpanded, so that they stay text.
iso: export ISO_UCODE := $(value UCODE)
iso: export ISO_ARGS := $(value ARGS)
iso: all ## Build build/ucodebench.iso: make iso [UCODE=path] [ARGS="options"]
	@case "$$ISO_UCODE" in '~/'*) ISO_UCODE="$$HOME/$${ISO_UCODE#??}";; esac; \
	tools/ucodebench image iso -o $(BUILD)/ucodebench.iso --args="$$ISO_ARGS" \
		$${ISO_UCODE:+"--ucode=$$ISO_UCODE"}
