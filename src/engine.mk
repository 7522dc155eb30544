# The engine: all that does not include PostgreSQL's headers. It needs no pg_config.

include src/compiler.mk

BUILD ?= build
ENGINE_OPTIMIZE ?= -O3 -g
OPENBLAS_CFLAGS ?= $(shell pkg-config --cflags openblas)
OPENBLAS_LIBS ?= $(shell pkg-config --libs openblas)

ENGINE_CPPFLAGS = -Isrc -D_GNU_SOURCE $(OPENBLAS_CFLAGS)
# -Wno-psabi: the row kernels pass vectors by value, but are always inlined.
ENGINE_CFLAGS = $(C_STANDARD) -Wall -Wextra -fPIC \
	-fvisibility=hidden -fno-math-errno -fno-trapping-math -fopenmp-simd -Wno-psabi $(ENGINE_OPTIMIZE) $(COPT)
TRAINING_CFLAGS = -fopenmp
ENGINE_LIBS = -fopenmp $(OPENBLAS_LIBS) -ldl -lm

objects_in = $(patsubst %.c,$(BUILD)/%.o,$(wildcard $(patsubst %,src/%/*.c,$(1))))

SERVING_FOLDERS = util format protocol ranker ranker/eval retrievers retrievers/*
SERVING_OBJECTS = $(call objects_in,$(SERVING_FOLDERS))
TRAINING_OBJECTS = $(call objects_in,device device/cpu train/data train/embed train/embed/* \
	train/relations train/ranker train/main/self_test retrievers/*/train)
TRAINER_OBJECTS = $(call objects_in,train/main)
TRAINER = $(BUILD)/dpt-trainer

$(TRAINING_OBJECTS) $(TRAINER_OBJECTS): ENGINE_CFLAGS += $(TRAINING_CFLAGS)

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ENGINE_CPPFLAGS) $(ENGINE_CFLAGS) -MMD -MP -c $< -o $@

$(TRAINER): $(TRAINER_OBJECTS) $(TRAINING_OBJECTS) $(SERVING_OBJECTS)
	$(CC) $(ENGINE_CFLAGS) $^ $(ENGINE_LIBS) -o $@

include src/openmp_runtime.mk
-include $(wildcard $(patsubst %.o,%.d,$(TRAINER_OBJECTS) $(TRAINING_OBJECTS) $(SERVING_OBJECTS)))
