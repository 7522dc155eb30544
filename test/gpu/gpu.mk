# The checks that need a GPU, and the kit that lets them run on a host with neither PostgreSQL nor
# a supported compiler.

GPU_KIT ?= gpu-kit
GPU_PROGRAMS = $(TRAINER) $(CUDA_LIBRARY) $(addprefix $(BUILD)/,device_test dump step_time generate_shop)
GPU_SERVER_OPTIONS = -c shared_buffers=2GB -c max_wal_size=16GB -c autovacuum=off -c jit=off
GPU_HAS_KIT = $(wildcard $(GPU_KIT)/programs.tar.xz)

.PHONY: gpu-kit gpu-check
gpu-kit: all $(GPU_PROGRAMS) $(GPU_KIT)/system.tar.xz
	$(if $(wildcard $(DPT_DATA)/ijcai),,$(error DPT_DATA must name a directory that holds ijcai))
	install -D -m 644 -t $(GPU_KIT)/data/ijcai $(DPT_DATA)/ijcai/train.csv.gz $(DPT_DATA)/ijcai/test.csv.gz
	+test/gpu/pack_programs.sh $(GPU_KIT)/programs.tar.xz $(GPU_PROGRAMS)
	du -sh $(GPU_KIT)

$(GPU_KIT)/system.tar.xz: test/gpu/pack_system.sh
	mkdir -p $(@D)
	echo '*' >$(@D)/.gitignore
	$< $@

# The host's own Python, since its PyTorch matches its driver.
gpu-check: $(if $(GPU_HAS_KIT),,all $(GPU_PROGRAMS))
	PYTHON=$(or $(PYTHON),python3) DPT_SERVER_OPTIONS='$(GPU_SERVER_OPTIONS)' \
		$(if $(GPU_HAS_KIT),test/gpu/with_kit.sh $(GPU_KIT)) \
		test/server.sh test/env/python.sh test/gpu/check.py $(SECTIONS)

# The tasks on Thrust's CPU back end. It needs Thrust's headers, but neither nvcc nor a GPU.
THRUST_INCLUDE ?= $(CUDA_LIBDIR)/../include/cccl

$(BUILD)/test/gpu/tasks.o: cuda/tasks/tasks.cu
	@mkdir -p $(@D)
	$(CXX) -x c++ -std=c++23 -O1 -g -Wall -Wextra -Wno-psabi -fopenmp-simd $(COPT) -Isrc -isystem $(THRUST_INCLUDE) \
		-DTHRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP -MMD -MP -c $< -o $@

$(BUILD)/thrust_test: $(addprefix $(BUILD)/test/,gpu/thrust_test.o gpu/tasks.o unit/contract_tasks.o) $(HARNESS_OBJECTS)
	$(CC) $(ENGINE_CFLAGS) $^ $(ENGINE_LIBS) -lstdc++ -o $@

.PHONY: test-thrust
test-thrust: $(BUILD)/thrust_test
	GOMP_SPINCOUNT=5000 prove --exec '' $(PROVE_FLAGS) $<
