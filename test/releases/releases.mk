# The tests that need an earlier release's own library or manual, and the dumps of a new release.

EARLIER_RELEASES = 0.1.0 0.2.0
COMMIT_0.1.0 = 3b233c3
COMMIT_0.2.0 = 3ab4fe3

$(BUILD)/releases/%/Makefile:
	mkdir -p $(@D)
	git -C "$$(git rev-parse --show-toplevel)" archive $(COMMIT_$*) | tar -C $(@D) -x
	ln -sfn $(CURDIR)/.dependencies $(@D)/.dependencies

.PHONY: build-earlier-releases test-upgrade release-dump
# Release 0.1.0 knows neither conda's compiler nor its xlocale.h, so it gets ours.
build-earlier-releases: $(EARLIER_RELEASES:%=$(BUILD)/releases/%/Makefile) | all
	for makefile in $^; do \
		$(MAKE) --silent -C $${makefile%/*} BUILD=build CC=$(CC) ENGINE_OPTIMIZE=-O1 \
			COPT='-w -idirafter ../../include' || exit; \
	done

test-upgrade: build-earlier-releases
	+test/server.sh test/env/python.sh -m unittest discover --verbose -s test/cluster \
		-p 'upgrade_*.py' $(TESTS:%=-k %)

test-upgrade-%:
	+test/env/with_postgres.sh $* $(MAKE) --no-print-directory test-upgrade

release-dump: all
	+test/server.sh test/releases/dump.sh $(RELEASE)
	+test/server.sh test/releases/dump.sh $(RELEASE) -fitted
