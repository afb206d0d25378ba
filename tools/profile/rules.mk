# omis profile. Included by tools/setup/rules.mk.

# For any program that uses stacks.h: $(STACKS) goes before $(CLI).
STACKS := $(BUILD)/obj/stacks.a
STACKS_LIBRARIES := $(PROTOBUF) -ljansson -lz -lm

PAGE := tools/profile/page
PAGE_SCRIPTS := $(addprefix $(PAGE)/,tree.js graph.js words.js page.js)
PROFILE_OWN := $(call objects,tools/profile/main.c tools/profile/sampling.c)
PROFILE_GEN := $(GEN)/tools/profile/pprof.pb-c.c $(GEN)/tools/profile/page.c

$(GEN)/tools/profile/page.c: $(PAGE)/embed.sh $(PAGE)/page.html $(PAGE)/page.css $(PAGE_SCRIPTS)
	$(call step,GEN ,$^ >$@)

$(BUILD)/obj/tools/profile/pprof.o: $(GEN)/tools/profile/pprof.pb-c.h

$(STACKS): $(filter-out $(PROFILE_OWN),$(call objects_in,tools/profile)) $(call objects,$(PROFILE_GEN))
	$(archive)

PROGRAMS += $(BUILD)/bin/omis-profile
all: $(BUILD)/bin/omis-profile
$(BUILD)/bin/omis-profile: $(PROFILE_OWN) $(STACKS) $(CLI) $(PROTOCOL)
	$(call link,$(STACKS_LIBRARIES))

.PHONY: lint-page
lint: lint-page
# A Node.js that is not Debian's does not look where Debian keeps ESLint's modules.
ESLINT := NODE_PATH=/usr/share/nodejs eslint --format unix --max-warnings 0
lint-page:
	$(Q)$(ESLINT) $(PAGE_SCRIPTS)
	$(Q)tsc --checkJs --project $(PAGE)
