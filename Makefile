# The extension, built with PGXS. The engine and the tests have makefiles of their own.

EXTENSION = dpt
MODULE_big = dpt
DATA = $(wildcard sql/dpt--*.sql)
MODULES = src/pg/heap/dpt_heap
OBJS = $(patsubst %.c,%.o,$(filter-out $(MODULES).c,$(wildcard src/pg/*.c src/pg/*/*.c)))

PG_CPPFLAGS = -Isrc
PG_CFLAGS = -Wextra -Wno-unused-parameter -Wno-declaration-after-statement

REGRESS = $(sort $(basename $(notdir $(wildcard test/sql/*.sql))))
REGRESS_OPTS = --inputdir=test
EXTRA_CLEAN = $(BUILD) src/pg/built_for

.DEFAULT_GOAL = all
include src/engine.mk
include cuda/cuda.mk
-include test/test.mk test/server.mk test/fuzz/fuzz.mk

SHLIB_LINK = $(SERVING_OBJECTS) -lm

# The JIT compiler has nothing to inline here, and its bitcode would make clang a requirement.
override with_llvm = no

include src/pg/pgxs.mk

all: $(TRAINER)
$(shlib): $(SERVING_OBJECTS)
$(OBJS) $(MODULES).o: override CPPFLAGS += $(C_STANDARD)
$(OBJS): $(wildcard src/pg/*.h src/pg/*/*.h $(SERVING_FOLDERS:%=src/%/*.h))

.PHONY: install-trainer uninstall-trainer
install: install-trainer
uninstall: uninstall-trainer

install-trainer: $(TRAINER) $(wildcard $(CUDA_LIBRARY)) installdirs
	$(INSTALL_PROGRAM) $(TRAINER) '$(DESTDIR)$(pkglibdir)/dpt-trainer'
	$(if $(wildcard $(CUDA_LIBRARY)),$(INSTALL_SHLIB) $(CUDA_LIBRARY) '$(DESTDIR)$(pkglibdir)/dpt-cuda.so')

uninstall-trainer:
	rm -f $(addprefix '$(DESTDIR)$(pkglibdir)'/,dpt-trainer dpt-cuda.so dpt_heap.so)
