# tasks.py does the work, and runs without make too.
PYTHON ?= python3
TASKS := install demo test test-slow lint audit bench

.PHONY: $(TASKS)
$(TASKS):
	@$(PYTHON) tasks.py $@
