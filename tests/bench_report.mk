.PHONY: bench-report
bench-report: ## Time `ucodebench report` on 100 and 1,000 boots of 448 threads
	@PYTHONPATH=tools:tests $(PYTHON) tests/bench/report_scale.py
