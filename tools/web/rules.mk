# omis web. Included by tools/setup/rules.mk.

DYGRAPHS ?= /usr/share/javascript/dygraphs
CONSOLE := tools/web/page

PROGRAMS += $(BUILD)/bin/omis-web
all: $(BUILD)/bin/omis-web

$(GEN)/tools/web/assets.c: tools/web/embed.sh $(wildcard $(addprefix $(CONSOLE)/*.,html css js svg)) $(DYGRAPHS)/dygraph.min.js
	$(call step,GEN ,$^ >$@)

$(BUILD)/bin/omis-web: $(call objects_in,tools/web tools/http) $(call objects,$(GEN)/tools/web/assets.c) $(CLI) $(PROTOCOL)
	$(call link,$(PROTOBUF) $(EVENT) -ljansson -lm -pthread)

.PHONY: lint-console
lint: lint-console
lint-console:
	$(Q)$(ESLINT) $(CONSOLE)
	$(Q)tsc --checkJs --project $(CONSOLE)
