# Each target does all the set-up that it needs on Debian or Ubuntu. CMake does the building.

JOBS ?= $(shell nproc)
BUILD = cmake --build --preset release --parallel $(JOBS)

.PHONY: build demo test packages clean

build: build/build.ninja | packages
	$(BUILD) --target pjrun pjrun_command

demo: build
	$(BUILD) --target quadrotor
	build/quadrotor examples/quadrotor

test: build
	$(BUILD)
	ctest --preset release --parallel $(JOBS)

packages:
	@tools/install-packages $$(cat tools/apt-packages.txt)

build/build.ninja: | packages
	cmake --preset release

clean:
	rm -rf build build-*
