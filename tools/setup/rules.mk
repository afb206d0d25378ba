# How everything is built. Run it through the top Makefile.

MAKEFLAGS += --no-builtin-rules
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all demo-files test-files bench-files lint format reference

RELEASE := $(shell sed -n 's/.*OMIS_RELEASE "\(.*\)"/\1/p' protocol/version.h)
JAVA_HOME ?= $(patsubst %/bin/javac,%,$(realpath $(shell command -v javac)))
PROTOC := $(if $(shell command -v protoc-c),protoc-c,protoc)
GEN := $(BUILD)/gen
Q := $(if $(V),,@)
COMMA := ,

CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wvla -Wformat=2 -Wno-format-nonliteral -Wstrict-prototypes \
	-Wno-missing-field-initializers
LANGUAGE := -std=c11 -D_GNU_SOURCE -I. -I$(GEN) -I$(BUILD)/include -isystem $(JAVA_HOME)/include \
	-isystem $(JAVA_HOME)/include/linux
CODE := -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections -fstack-protector-strong
LINKING := -Wl,--gc-sections,--as-needed,-z,relro,-z,now
ifdef SANITIZE
CFLAGS := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
endif

# The agent may need nothing but libc, and each shared library adds to every command's start.
PROTOBUF := -l:libprotobuf-c.a
EVENT := $(shell pkg-config --libs libevent_core libevent_extra)

sources = $(sort $(shell find $(1) -name '*.c'))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(patsubst $(GEN)/%,gen/%,$(1)))
objects_in = $(call objects,$(call sources,$(1)))

PROTOCOL_GEN := $(GEN)/protocol/wire/wire.pb-c.c $(GEN)/protocol/daemon/state.pb-c.c
LANG_GEN := $(GEN)/lang/syntax/grammar.tab.c $(GEN)/lang/syntax/scanner.c
HEADERS := $(PROTOCOL_GEN:.c=.h) $(GEN)/lang/syntax/grammar.tab.h $(BUILD)/include/omis.h \
	$(BUILD)/include/omis_jfr.h $(BUILD)/include/omis_extension.h

# Archives, so that each program takes only what it uses.
PROTOCOL := $(BUILD)/obj/protocol.a
LANG_ARCHIVE := $(BUILD)/obj/lang.a
CLI := $(BUILD)/obj/cli.a
LIBOMIS_OBJECTS := $(call objects_in,tools/libomis)

PROGRAMS := $(addprefix $(BUILD)/bin/,omis omis-shell omis-debug omis-top omis-cert omis-ndu omis-nlm omis-example-heap \
	omis-example-pauses omis-example-tracer)
LIBRARIES := $(addprefix $(BUILD)/lib/,libjvmlm.so libomis.so libomis.a pkgconfig/omis.pc extensions/native.so)

all: $(PROGRAMS) $(LIBRARIES)
	@:

define step
	@mkdir -p $(@D)
	@echo "  $(1) $(patsubst $(BUILD)/%,%,$@)"
	$(Q)$(2)
endef
link = $(call step,LD  ,$(CC) $(CFLAGS) $(LINKING) $(LDFLAGS) -o $@ $(filter %.o %.a,$^) $(1))
compile = $(call step,CC  ,$(CC) $(LANGUAGE) $(WARNINGS) $(CODE) $(CPPFLAGS) $(CFLAGS) $(1) -MMD -MP -c -o $@ $<)
archive = $(call step,AR  ,rm -f $@ && $(AR) qcs $@ $^)

$(GEN)/%.pb-c.c $(GEN)/%.pb-c.h: %.proto
	$(call step,GEN ,$(PROTOC) --c_out=$(GEN) $<)

$(GEN)/%.tab.c $(GEN)/%.tab.h: %.y
	$(call step,GEN ,bison -Wall -Werror --header -o $(GEN)/$*.tab.c $<)

$(GEN)/%.c: %.l
	$(call step,GEN ,flex -o $@ $<)

$(BUILD)/include/%.h: tools/libomis/%.h
	$(call step,CP  ,cp $< $@)

$(BUILD)/include/%.h: lang/extension/%.h
	$(call step,CP  ,cp $< $@)

$(BUILD)/obj/%.o: %.c | $(HEADERS)
	$(call compile)

$(BUILD)/obj/gen/%.o: $(GEN)/%.c | $(HEADERS)
	$(call compile,-Wno-unused-parameter)

$(PROTOCOL): $(call objects_in,protocol) $(call objects,$(PROTOCOL_GEN))
	$(archive)

$(LANG_ARCHIVE): $(filter-out %/main.o,$(call objects_in,lang)) $(call objects,$(LANG_GEN))
	$(archive)

$(CLI): $(filter-out %/main.o,$(call objects_in,tools/cli)) $(LIBOMIS_OBJECTS)
	$(archive)

$(BUILD)/bin/omis-ndu: $(call objects_in,ndu) $(LANG_ARCHIVE) $(PROTOCOL)
	$(call link,$(PROTOBUF) $(EVENT) -linih)

$(BUILD)/bin/omis-nlm: $(call objects_in,nlm) $(LANG_ARCHIVE) $(PROTOCOL)
	$(call link,$(PROTOBUF) $(EVENT) -linih)

$(BUILD)/bin/omis: $(BUILD)/obj/tools/cli/main.o $(CLI) $(PROTOCOL)
	$(call link,$(PROTOBUF) -l:libjansson.a)

$(BUILD)/bin/omis-shell: $(call objects_in,tools/shell) $(CLI) $(PROTOCOL)
	$(call link,$(PROTOBUF) -ljansson -ledit)

$(BUILD)/bin/omis-debug: $(call objects_in,tools/debug) $(CLI) $(PROTOCOL)
	$(call link,$(PROTOBUF) -ljansson -ledit)

$(BUILD)/bin/omis-top: $(call objects_in,tools/top) $(CLI) $(PROTOCOL)
	$(call link,$(PROTOBUF) -ljansson $(shell pkg-config --libs ncursesw))

$(BUILD)/bin/omis-cert: $(call objects_in,tools/cert) $(CLI) $(PROTOCOL)
	$(call link,$(PROTOBUF) -lcrypto)

EXAMPLE_LIBRARIES = -L$(BUILD)/lib -lomis -Wl,-rpath,'$$ORIGIN/../lib'
$(BUILD)/bin/omis-example-%: $(BUILD)/obj/tools/examples/%.o $(BUILD)/lib/libomis.so
	$(call link,$(EXAMPLE_LIBRARIES))

$(BUILD)/lib/extensions/%.so: $(BUILD)/obj/tools/examples/%.o
	$(call link,-shared)

# The agent must load in containers whose glibc is older than this machine's.
OLD_GLIBC := $(if $(SANITIZE),,$(addprefix $(BUILD)/obj/glibc/,libpthread.so.0 libdl.so.2))
AGENT_LINKING := -shared -Wl,--version-script=jvmlm/exports.map,-z,defs
AGENT_OBJECTS := $(filter-out $(call objects_in,jvmlm/local),$(call objects_in,jvmlm))
$(BUILD)/lib/libjvmlm.so: $(AGENT_OBJECTS) $(LANG_ARCHIVE) $(PROTOCOL) jvmlm/exports.map $(OLD_GLIBC)
	$(call link,$(PROTOBUF) $(OLD_GLIBC) $(AGENT_LINKING))

$(BUILD)/obj/glibc/%: tools/setup/old-glibc.sh
	$(call step,GEN ,CC='$(CC)' $< make $@)

.PHONY: lint-agent
lint: lint-agent
lint-agent: $(BUILD)/lib/libjvmlm.so
	$(Q)tools/setup/old-glibc.sh check $<

LIBOMIS_LINKING := -shared -Wl,--version-script=tools/libomis/exports.map,-soname,libomis.so.0,-z,defs
$(BUILD)/lib/libomis.so.0: $(LIBOMIS_OBJECTS) $(PROTOCOL) tools/libomis/exports.map
	$(call link,$(PROTOBUF) -lz $(LIBOMIS_LINKING))

$(BUILD)/lib/libomis.so: $(BUILD)/lib/libomis.so.0
	$(call step,LN  ,ln -sf $(<F) $@)

# One object with its inner names made local, so that they cannot clash with a program's own.
$(BUILD)/obj/libomis.o: $(LIBOMIS_OBJECTS) $(PROTOCOL)
	$(call step,LD  ,$(LD) -r -o $@ $^ && objcopy --localize-hidden $@)

$(BUILD)/lib/libomis.a: $(BUILD)/obj/libomis.o
	$(archive)

$(BUILD)/lib/pkgconfig/omis.pc: tools/libomis/omis.pc.in protocol/version.h
	$(call step,GEN ,sed 's|@RELEASE@|$(RELEASE)|; s|@LIBDIR@|$${pcfiledir}/..|; s|@INCLUDEDIR@|$${pcfiledir}/../../include|' $< >$@)

$(BUILD)/obj/reference: $(BUILD)/obj/lang/reference/main.o $(LANG_ARCHIVE) $(PROTOCOL)
	$(call link)

reference: $(BUILD)/obj/reference
	$< >docs/services.md

# Java 8 classes run on every supported JDK.
javac = $(call step,JAVA,$(JAVA_HOME)/bin/javac --release 8 -g -encoding UTF-8 -Xlint:all -Xlint:-options -Werror $(1) -d $(@D) $(filter %.java,$^) && touch $@)

demo-files: $(BUILD)/demo/.built
$(BUILD)/demo/.built: $(wildcard tools/demo/*.java)
	$(javac)

# Those that others use come first.
include $(patsubst %,tools/%/rules.mk,profile jfr metrics forward snmp web java packaging) tests/rules.mk

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
