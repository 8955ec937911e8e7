# Benchmarks. They print ratios from one run, and are no part of `make test`.

BENCH := PYTHONPATH=tools:tests $(PYTHON) tests/bench

.PHONY: bench bench-microcode bench-plan bench-report

$(BUILD)/exit_only.bin: tests/bench/exit_only.asm
	$(call step,NASM) nasm -f bin -Werror $< -o $@

bench: all $(BUILD)/exit_only.bin ## Measure our own overhead, and fail if a target is missed
	@$(BENCH)/overhead.py $(BUILD)/exit_only.bin

bench-microcode: all ## Time `ucodebench inspect`; UCODE=folder for real files
	@$(BENCH)/microcode.py $(UCODE)

bench-plan: all ## Check how `plan` grows with hosts, CPUs and downloads
	@$(BENCH)/plan_scale.py

bench-report: ## Check how `report` and `compare` grow with their input
	@$(BENCH)/report_scale.py
