# The tests that need a server.

.PHONY: test-server test-regress test-pgtap test-cluster
test-server: all
	$(MAKE) --no-print-directory -j1 test-regress test-pgtap test-cluster

test-regress: all
	+test/server.sh $(MAKE) --no-print-directory installcheck

# conda-forge builds PostgreSQL 16 without ICU.
SKIPPED_PGTAP = $(if $(findstring --without-icu,$(shell $(PG_CONFIG) --configure)),\
	$(shell grep -l 'provider = icu' test/pgtap/*.sql))

test-pgtap: all
	$(foreach path,$(SKIPPED_PGTAP),$(info Skipping $(path), since this PostgreSQL lacks ICU))
	+test/server.sh pg_prove $(PROVE_FLAGS) \
		$(filter-out $(SKIPPED_PGTAP),$(or $(TESTS),$(sort $(wildcard test/pgtap/*.sql))))

# CLUSTER_TESTS selects files, and TESTS parts of names.
test-cluster: all
	+test/server.sh test/env/python.sh -m unittest discover --verbose -s test/cluster \
		$(TESTS:%=-k %) $(CLUSTER_TESTS:%=-k 'test_%.*')

include test/releases/releases.mk
