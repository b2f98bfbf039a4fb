# Each target does all the set-up that it needs on Debian, given GCC 16 and CMake 4.4. CMake
# does the building.

JOBS ?= $(shell nproc)
BUILD = cmake --build --preset release --parallel $(JOBS)

.PHONY: build demo python test bench gpu-kit gpu-check packages clean

build: build/build.ninja | packages
	$(BUILD) --target pjrun pjrun_c pjrun_command

demo: build
	$(BUILD) --target quadrotor
	build/quadrotor examples/quadrotor

test: build
	$(BUILD)
	ctest --preset release --parallel $(JOBS)

# Makes `import pjrun` work in build/venv, which also gets JAX.
python: build
	tools/python-environment tools/requirements-jax.txt
	cmake build -DPJRUN_PYTHON=ON -DPython_EXECUTABLE=$(CURDIR)/build/venv/bin/python >/dev/null
	$(BUILD) --target pjrun_python
	echo $(CURDIR)/build/lib/python/site-packages >$$(echo build/venv/lib/*/site-packages)/pjrun.pth

bench: python
	$(BUILD) --target interfaces machine_peak plain_pjrt_loop
	tools/install-packages time
	tools/python-environment tools/requirements-peers.txt
	build/venv/bin/python benchmarks/compare.py
	build/venv/bin/python benchmarks/python_calls.py

gpu-kit: build
	$(BUILD) --target pjrun_device_tests
	tools/make-gpu-kit

# A kit that came from another machine, with no build beside it, is used as it is.
gpu-check: $(if $(wildcard build-gpu),$(if $(wildcard build/build.ninja),gpu-kit),gpu-kit)
	python3 tests/gpu/check.py build-gpu

packages:
	@tools/install-packages $$(cat tools/apt-packages.txt)

build/build.ninja: | packages
	cmake --preset release

clean:
	rm -rf build build-*
