#include "lang/catalogue/catalogue.h"

const struct service catalogue_classes[] = {
	{
		.name = "class_get_info",
		.role = ROLE_OBSERVE,
		.place = PLACE_AGENT,
		.object = KIND_CLASS,
		.parameters = PARAMETERS(TARGETS("classes"), COLUMN_CHOICE),
		.columns = COLUMNS(
			{"name", VALUE_STRING, "what classes() matches", GROUP_BASIC},
			{"loader", VALUE_TOKEN, "the defining loader; number 0 is the boot loader", GROUP_BASIC,
                         KIND_LOADER},
			{"super", VALUE_TOKEN, "its superclass", GROUP_BASIC, KIND_CLASS},
			{"interfaces", VALUE_LIST, "those that it names itself; null until it is linked", GROUP_BASIC},
			{"source", VALUE_STRING, "the source file's name", GROUP_BASIC},
			{"modifiers", VALUE_STRING, "as Java writes them", GROUP_BASIC},
			{"hash", VALUE_STRING,
                         "of its members, code and constants, to compare replicas on one JDK; "
                         "null until it is linked, and for a lambda or other hidden class",
                         GROUP_DETAIL}),
		.summary = "Describes loaded classes and interfaces. Array classes are left out.",
		.example = ":class_get_info(classes(\"java.util.Hash*\"))",
	},
	{
		.name = "method_get_info",
		.role = ROLE_OBSERVE,
		.place = PLACE_AGENT,
		.object = KIND_METHOD,
		.parameters = PARAMETERS(TARGETS("methods"), COLUMN_CHOICE),
		.columns = COLUMNS({"name", VALUE_STRING, "the method's name", GROUP_BASIC},
                                   {"signature", VALUE_STRING, "its descriptor", GROUP_BASIC},
                                   {"class", VALUE_TOKEN, "the class that declares it", GROUP_BASIC, KIND_CLASS},
                                   {"modifiers", VALUE_STRING, "as Java writes them", GROUP_BASIC},
                                   {"lines", VALUE_LIST, "the source lines that have code; null without a line table",
                                    GROUP_BASIC}),
		.summary = "Describes the methods of linked classes.",
		.notes = "methods() matches the class's name, a dot, and the method's name.",
		.example = ":method_get_info(methods(\"java.lang.Thread.sleep\"))",
	},
	{0},
};
