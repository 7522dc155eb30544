# The engine's tests, the linters and the benchmarks. Include this after src/engine.mk and
# cuda/cuda.mk, and before PGXS, which need not be installed.

# PGXS has a PYTHON of its own; only the caller's counts here.
override PYTHON := $(PYTHON)
export PYTHON BUILD
# With the benchmarks' packages, which are too large for `make test`.
RUN_PYTHON = env REQUIREMENTS=test/bench/requirements.txt test/env/python.sh

UNIT_TESTS = $(patsubst test/unit/%.c,%,$(wildcard test/unit/*_test.c))
UNIT_PROGRAMS = $(UNIT_TESTS:%=$(BUILD)/%)
HARNESS_OBJECTS = $(BUILD)/test/unit/check.o $(TRAINING_OBJECTS) $(SERVING_OBJECTS)
SANITIZED = -O1 -g1 -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all

$(BUILD)/test/%.o: ENGINE_CFLAGS += $(TRAINING_CFLAGS)

# The tests spend most of their time in these files. Elsewhere -O2 compiles longer than it saves.
KERNEL_FILES = ranker/network util/top train/ranker/fit train/ranker/loss
$(KERNEL_FILES:%=$(BUILD)/src/%.o): ENGINE_CFLAGS += $(KERNEL_OPTIMIZE)

$(UNIT_PROGRAMS): $(BUILD)/%: $(BUILD)/test/unit/%.o $(HARNESS_OBJECTS)
	$(CC) $(ENGINE_CFLAGS) $^ $(ENGINE_LIBS) -o $@

.PHONY: dependencies demo test test-unit run-unit-tests test-clang test-arm
.PHONY: lint lint-calls format

dependencies:
	@test/env/install_dependencies.sh build

# These two start make again, since PGXS may not have been there when this one read its files.
demo: dependencies
	@echo Building
	@$(MAKE) --silent --no-print-directory all $(GENERATOR)
	+@test/server.sh test/demo/demo.sh

# With --jobs the two run at once, since they build different files.
test:
	test/env/install_dependencies.sh build test
	$(MAKE) --no-print-directory --keep-going --output-sync=recurse test-unit test-server

test-unit:
	$(MAKE) --no-print-directory BUILD=$(BUILD)/sanitized ENGINE_OPTIMIZE='$(SANITIZED)' \
		KERNEL_OPTIMIZE=-O2 run-unit-tests

# GCC 14 does not align ASan's fake stack for AVX-512, so correct code would crash on it.
run-unit-tests: export ASAN_OPTIONS += detect_stack_use_after_return=0
run-unit-tests: $(UNIT_PROGRAMS)
	GOMP_SPINCOUNT=5000 prove --exec '$(EMULATOR)' --directives $(PROVE_FLAGS) $^

test-clang:
	test/env/install_dependencies.sh build clang
	$(MAKE) --no-print-directory BUILD=$(BUILD)/clang CC=clang-22 $(BUILD)/clang/dpt-trainer run-unit-tests

test-arm:
	+test/env/on_arm.sh

test-postgresql-%:
	+test/env/with_postgres.sh $* $(MAKE) --no-print-directory --keep-going test-server

lint:
	test/env/install_dependencies.sh build lint
	+.ci/lint

lint-calls: $(OBJS) $(SERVING_OBJECTS) $(TRAINING_OBJECTS) $(TRAINER_OBJECTS)
	nm -A -P -g $(OBJS) $(SERVING_OBJECTS) | awk -f .ci/calls.awk
	nm -A -P -g $(filter-out $(OBJS),$^) | awk -f .ci/calls.awk

format:
	.ci/lint format

-include $(wildcard $(BUILD)/test/*/*.d $(BUILD)/test/*/*/*.d)
include test/unit/programs.mk test/unit/ranking.mk
include $(wildcard test/bench/*.mk)
include test/reference/reference.mk test/gpu/gpu.mk .package/package.mk
