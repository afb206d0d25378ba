# omis jfr. Included by tools/setup/rules.mk.

all: $(BUILD)/bin/omis-jfr

$(BUILD)/bin/omis-jfr: $(call objects_in,tools/jfr) $(CLI) $(PROTOCOL)
	$(call link,$(PROTOBUF) -ljansson -lz)
