# omis metrics. Included by tools/setup/rules.mk.

PROGRAMS += $(BUILD)/bin/omis-metrics
all: $(BUILD)/bin/omis-metrics

$(BUILD)/bin/omis-metrics: $(call objects_in,tools/metrics tools/http) $(CLI) $(PROTOCOL)
	$(call link,$(PROTOBUF) $(EVENT) -ljansson -lm -pthread)
