# The source archive for PGXN and the Debian package. Both land in the build folder.

RELEASE = $(shell sed -n "s/^default_version *= *'\(.*\)'/\1/p" dpt.control)

.PHONY: dist deb
dist:
	@mkdir -p $(BUILD)
	sed 's/@RELEASE@/$(RELEASE)/g' .package/META.json.in >$(BUILD)/META.json
	git archive --prefix=dpt-$(RELEASE)/ --add-file=$(BUILD)/META.json \
		--output=$(BUILD)/dpt-$(RELEASE).zip HEAD -- . ':!.package/META.json.in'

deb:
	test/env/install_dependencies.sh build deb
	+.package/build_deb.sh $(RELEASE) $(BUILD)
