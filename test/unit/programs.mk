# The programs that drive the model from outside the trainer.

TOY_OBJECTS = $(BUILD)/test/unit/toy.o $(TRAINING_OBJECTS) $(SERVING_OBJECTS)

$(BUILD)/device_test: $(patsubst %.c,$(BUILD)/%.o,$(wildcard test/unit/contract_*.c))
$(addprefix $(BUILD)/,blas_test device_test graph_test options_test patch_test): $(BUILD)/test/unit/toy.o
$(BUILD)/blas_test: private ENGINE_LIBS += -Wl,--wrap=cblas_sgemm,--wrap=cblas_sgemv,--wrap=dsyev_

$(BUILD)/dump: $(BUILD)/test/reference/dump.o $(BUILD)/test/unit/check.o $(TOY_OBJECTS)
	$(CC) $(ENGINE_CFLAGS) $^ $(ENGINE_LIBS) -o $@

# With the trainer's own heap, whose huge pages matter to the timings.
$(BUILD)/step_time: $(BUILD)/test/bench/speed/step_time.o $(filter-out %/main/main.o,$(TRAINER_OBJECTS)) $(TOY_OBJECTS)
	$(CC) $(ENGINE_CFLAGS) $^ $(ENGINE_LIBS) -o $@
