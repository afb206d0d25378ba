# The Java API. Included by tools/setup/rules.mk.

JAR := $(BUILD)/lib/omis.jar
JAVA_LIBRARY := $(BUILD)/lib/libomis-java.so
JAVA_CLASSES := $(BUILD)/obj/java/.built
# As the property os.arch has it.
JAVA_ARCH := $(patsubst x86_64,amd64,$(firstword $(subst -, ,$(shell $(CC) -dumpmachine))))

LIBRARIES += $(JAR) $(JAVA_LIBRARY)
all: $(JAR)

$(JAVA_CLASSES): $(wildcard tools/java/omis/*.java)
	$(Q)rm -rf $(@D)
	$(call javac,-Xdoclint:all$(COMMA)-missing -h $(GEN))

$(BUILD)/obj/tools/java/native.o: $(JAVA_CLASSES)

# A whole agent, a router and libomis. jvmlm/local comes before the archives, in place of their use of libevent.
JAVA_LINKING := -shared -Wl,--version-script=tools/java/exports.map,-z,defs
$(JAVA_LIBRARY): $(call objects_in,tools/java jvmlm) $(LIBOMIS_OBJECTS) $(LANG_ARCHIVE) $(PROTOCOL) tools/java/exports.map $(OLD_GLIBC)
	$(call link,$(PROTOBUF) $(OLD_GLIBC) $(JAVA_LINKING))

$(BUILD)/obj/java/omis/libomis-java-Linux-$(JAVA_ARCH).so: $(JAVA_LIBRARY)
	$(call step,CP  ,objcopy --strip-debug $< $@)

$(GEN)/manifest: protocol/version.h
	$(call step,GEN ,printf 'Automatic-Module-Name: omis\nImplementation-Version: $(RELEASE)\n' >$@)

$(JAR): $(GEN)/manifest $(BUILD)/obj/java/omis/libomis-java-Linux-$(JAVA_ARCH).so
	$(call step,JAR ,$(JAVA_HOME)/bin/jar cfm $@ $< -C $(BUILD)/obj/java omis)

.PHONY: lint-java-library
lint: lint-java-library
lint-java-library: $(JAVA_LIBRARY)
	$(Q)tools/setup/old-glibc.sh check $<
