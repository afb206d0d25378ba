# The man pages, which are made from the manual. Included by tools/setup/rules.mk.

MAN_PAGES := $(addprefix $(BUILD)/man/,omis.1 libomis.3 omis-language.7 omis-services.7 omis-nlm.8)
all: $(MAN_PAGES)

# SUMMARY, and the headings that it lies between.
man = $(call step,MAN ,awk -v name=$(basename $(@F)) -v section=$(subst .,,$(suffix $@)) -v summary="$(1)" -v from="$(2)" \
	-v to="$(3)" -f $^ >$@.scd && scdoc <$@.scd >$@)
DAEMONS_HEADING := \#\# omis-ndu and omis-nlm

$(BUILD)/man/omis.1: tools/packaging/man.awk docs/commands.md
	$(call man,ask many running JVMs one question,,$(DAEMONS_HEADING))
$(BUILD)/man/omis-nlm.8: tools/packaging/man.awk docs/commands.md docs/deployment.md
	$(call man,the daemons omis-nlm and omis-ndu,$(DAEMONS_HEADING))
$(BUILD)/man/libomis.3: tools/packaging/man.awk docs/library.md
	$(call man,the client library of omis)
$(BUILD)/man/omis-language.7: tools/packaging/man.awk docs/language.md
	$(call man,the request language of omis)
$(BUILD)/man/omis-services.7: tools/packaging/man.awk docs/services.md
	$(call man,every service and event of omis)
