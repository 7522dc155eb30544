# `make fuzz`: libFuzzer on the readers of stored models and of the trainer's messages, and random
# JSON arguments through SQL.

FUZZ_SECONDS ?= 600
FUZZ = $(BUILD)/fuzz
FUZZ_SOURCES = test/fuzz/fuzzer.c test/fuzz/targets.c test/unit/check.c \
	$(patsubst $(BUILD)/%.o,%.c,$(SERVING_OBJECTS))
SAMPLE_OBJECTS = $(BUILD)/test/fuzz/samples.o $(BUILD)/test/unit/market.o $(BUILD)/test/unit/toy.o

$(BUILD)/ids_test: $(BUILD)/test/unit/toy.o
$(BUILD)/overlay_test: $(BUILD)/test/unit/market.o $(BUILD)/test/unit/toy.o
$(BUILD)/mutation_test: $(BUILD)/test/fuzz/targets.o $(SAMPLE_OBJECTS)

$(BUILD)/write_samples: $(BUILD)/test/fuzz/write_samples.o $(SAMPLE_OBJECTS) $(HARNESS_OBJECTS)
	$(CC) $(ENGINE_CFLAGS) $^ $(ENGINE_LIBS) -o $@

.PHONY: fuzz fuzz-json fuzz-messages fuzz-stored fuzz-samples
fuzz: fuzz-json fuzz-messages fuzz-stored

fuzz-json:
	DPT_FUZZ_SECONDS=$(FUZZ_SECONDS) DPT_FUZZ_SEED=$${DPT_FUZZ_SEED:-$$(date +%s)} \
		$(MAKE) --no-print-directory test-cluster CLUSTER_TESTS=json_fuzz

fuzz-samples: $(BUILD)/write_samples
	test/env/install_dependencies.sh fuzz
	mkdir -p $(FUZZ)/messages $(FUZZ)/stored
	$< $(FUZZ)/messages $(FUZZ)/stored

fuzz-messages fuzz-stored: fuzz-%: fuzz-samples
	clang-22 -std=gnu23 $(ENGINE_CPPFLAGS) $(SANITIZED) -fsanitize=fuzzer -DFUZZ_TARGET=fuzz_$* $(FUZZ_SOURCES) \
		-lm -o $(FUZZ)/$@
	$(FUZZ)/$@ $(FUZZ)/$* -max_total_time=$(FUZZ_SECONDS) -timeout=20 -artifact_prefix=$(FUZZ)/ \
		-verbosity=0 -print_final_stats=1
