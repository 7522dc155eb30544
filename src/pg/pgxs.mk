# Includes PGXS, for the PostgreSQL that PG_CONFIG names.

PG_CONFIG ?= pg_config
PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs 2>/dev/null))

# `make dependencies` unpacks the headers here when it cannot install them beside the server.
PG_INSTALLED_HEADERS := $(shell $(PG_CONFIG) --includedir-server 2>/dev/null)
PG_HEADERS := $(dir $(firstword $(wildcard $(PG_INSTALLED_HEADERS)/postgres.h \
	.dependencies/headers$(PG_INSTALLED_HEADERS)/postgres.h)))

ifeq ($(and $(PGXS),$(PG_HEADERS)),)

# The engine's targets, and those that install what is missing, work without PostgreSQL.
all install uninstall:
	$(error PostgreSQL's development files are missing. On Debian, run: make dependencies)

else

PG_CPPFLAGS += -I$(PG_HEADERS)
include $(PGXS)

# conda's PostgreSQL names a compiler that does not come with it. Ours may be older, and our C
# library has merged xlocale.h into locale.h.
ifeq ($(shell command -v $(firstword $(CC))),)
CC = gcc
override CFLAGS := $(filter-out -Wmissing-variable-declarations,$(CFLAGS))
override CPPFLAGS += -idirafter $(BUILD)/include
$(OBJS) $(MODULES).o: $(BUILD)/include/xlocale.h
endif

# PGXS has the warning options of the compiler that built PostgreSQL, and clang lacks some of GCC's.
# It also warns of the casts that PostgreSQL 15's tree walkers require.
override CFLAGS += $(if $(findstring clang,$(CC)),-Wno-unknown-warning-option -Wno-cast-function-type-strict)

$(BUILD)/include/xlocale.h:
	@mkdir -p $(@D)
	echo '#include <locale.h>' >$@

# PGXS builds in place, and objects that were built for another PostgreSQL would not load.
PG_STAMP = src/pg/built_for
$(OBJS) $(MODULES).o: $(PG_STAMP)
ifneq ($(file <$(PG_STAMP)),$(MAJORVERSION) $(bindir))
.PHONY: $(PG_STAMP)
endif
$(PG_STAMP):
	@echo '$(MAJORVERSION) $(bindir)' >$@

endif
