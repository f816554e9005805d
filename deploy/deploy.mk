# `make demo` installs what is missing, builds, and shows one join under each distribution choice.
.PHONY: setup demo
setup:
	@deploy/setup.sh build

demo: setup
	@$(MAKE) --no-print-directory all
	@deploy/demo/demo.sh $(BUILD)/sixty
