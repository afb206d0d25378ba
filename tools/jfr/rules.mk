# omis jfr. Included by tools/setup/rules.mk.

PROGRAMS += $(BUILD)/bin/omis-jfr
all: $(BUILD)/bin/omis-jfr

$(BUILD)/bin/omis-jfr: $(call objects_in,tools/jfr) $(STACKS) $(CLI) $(PROTOCOL)
	$(call link,$(STACKS_LIBRARIES))
