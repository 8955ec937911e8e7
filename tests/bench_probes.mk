# The probes, the forms and their verdicts, tried on this CPU by `ucodebench snapshot`.

COMPARISONS := 100

.PHONY: bench-probes
bench-probes: all ## Try the verdicts on this CPU; COMPARISONS=100, SNAPSHOTS=folder keeps them
	@CORPUS='$(abspath $(CORPUS))' PYTHONPATH=tools $(PYTHON) tests/bench/probes.py \
		$(COMPARISONS) $(if $(SNAPSHOTS),'$(SNAPSHOTS)')
