# omis snmp. Included by tools/setup/rules.mk.

PROGRAMS += $(BUILD)/bin/omis-snmp
all: $(BUILD)/bin/omis-snmp

# pkg-config would add snmpd's own modules, and all that they need.
SNMP_LIBRARIES := -lnetsnmpagent -lnetsnmp
$(BUILD)/bin/omis-snmp: $(call objects_in,tools/snmp) $(CLI) $(PROTOCOL)
	$(call link,$(PROTOBUF) -ljansson $(SNMP_LIBRARIES))

# The stand-ins for the IETF's modules lie apart, so that they never hide the real ones.
all: $(patsubst tools/snmp/%,$(BUILD)/share/mibs/%,$(wildcard tools/snmp/*.txt tools/snmp/base/*.txt))
$(BUILD)/share/mibs/%: tools/snmp/%
	$(call step,CP  ,cp $< $@)
