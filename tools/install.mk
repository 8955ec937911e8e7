# Installing, and the Debian package.

PREFIX ?= /usr/local
INSTALLED_BUILD := $(addprefix $(BUILD)/,ucodebench.bin ucodebench.elf ucodebench.efi \
	ucodebench.bzImage libucodebench.so model.bin probes.txt)
HOST_MODULES := $(sort $(shell cd tools && find ucbench -name '*.py' -o -name '*.html'))
DEB := $(BUILD)/ucodebench_$(VERSION)_amd64.deb
DEB_FOLDER := $(BUILD)/deb

root = $(DESTDIR)$(PREFIX)

.PHONY: install uninstall deb

$(BUILD)/ucodebench.1: tools/package/ucodebench.1.in tools/package/manual.py VERSION \
		$(HOST_MODULES:%=tools/%) $(BUILD)/libucodebench.so
	$(call step,MAN) PYTHONPATH=tools $(PYTHON) -B tools/package/manual.py $< >$@

install: all $(BUILD)/ucodebench.1 ## Install under PREFIX (/usr/local), staged in DESTDIR
	@rm -rf "$(root)/lib/ucodebench/ucbench"
	@for file in $(HOST_MODULES); do \
		install -D -m 644 tools/$$file "$(root)/lib/ucodebench/$$file" || exit; done
	@umask 022 && $(PYTHON) -m compileall -q --invalidation-mode checked-hash -s "$(DESTDIR)" -p / \
		"$(root)/lib/ucodebench/ucbench"
	@install -m 644 $(INSTALLED_BUILD) boot/grub.cfg VERSION "$(root)/lib/ucodebench"
	@install -m 755 tools/ucodebench tools/kexec.sh $(BUILD)/ucodebench-snapshot \
		"$(root)/lib/ucodebench"
	@install -d "$(root)/bin"
	@ln -sf ../lib/ucodebench/ucodebench "$(root)/bin/ucodebench"
	@install -D -m 644 -t "$(root)/share/man/man1" $(BUILD)/ucodebench.1
	@install -D -m 644 -t "$(root)/share/ucodebench/ansible" tools/ansible/*.yml
	@install -D -m 644 -t "$(root)/share/doc/ucodebench/docs" $(wildcard docs/*.*)
	@install -m 644 README.md CHANGELOG.md LICENSE "$(root)/share/doc/ucodebench"
	@echo "Installed in $(root)"

uninstall: ## Remove what install put there
	rm -rf $(foreach path,bin/ucodebench lib/ucodebench share/ucodebench share/doc/ucodebench \
		share/man/man1/ucodebench.1,"$(root)/$(path)")

deb: all $(BUILD)/ucodebench.1 ## Build the Debian package in build/
	@rm -rf $(DEB_FOLDER)
	@$(MAKE) -s install PREFIX=/usr DESTDIR=$(DEB_FOLDER)/package/stage >/dev/null
	@tools/package/build_deb.sh $(DEB_FOLDER)/package $(VERSION) >$(DEB_FOLDER)/log || \
		{ cat $(DEB_FOLDER)/log; exit 1; }
	@mv $(DEB_FOLDER)/$(notdir $(DEB)) $(DEB)
	@echo "Wrote $(DEB)"
