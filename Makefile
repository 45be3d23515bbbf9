# The three ways in. Each installs what it lacks, through scripts/setup.
BUILD ?= build

.PHONY: demo build test compile clean

demo:
	@scripts/setup demo
	@$(MAKE) --no-print-directory compile
	$(BUILD)/bin/kernhone memory examples/transpose.cu

build:
	@scripts/setup demo build
	@$(MAKE) --no-print-directory compile

test:
	@scripts/setup demo build test train
	@$(MAKE) --no-print-directory compile OPTIONS="-DKERNHONE_TESTS=ON -DKERNHONE_WERROR=ON"
	scripts/lint $(BUILD)
	ctest --test-dir $(BUILD) --output-on-failure --parallel $$(nproc)
	KERNHONE_PREFIX=$(BUILD) .venv/bin/pytest --quiet --numprocesses auto --dist loadfile

compile:
	cmake -B $(BUILD) $(if $(wildcard $(BUILD)/CMakeCache.txt),,-G Ninja) --log-level=NOTICE $(OPTIONS)
	cmake --build $(BUILD) --parallel $$(nproc)

clean:
	rm -rf $(BUILD)
