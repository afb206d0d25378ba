#include "jvmlm/java/mbeans.h"

#include <stdatomic.h>
#include <string.h>

#include "jvmlm/vm/classes.h"
#include "jvmlm/vm/fields.h"
#include "protocol/base/containers.h"
#include "protocol/data/format.h"
#include "protocol/limits.h"

#define SERVER "()L" JMX "MBeanServer;"
#define OPEN JMX "openmbean/"

static _Atomic(jobject) private_server;

static jobject make_private_server(struct java *java)
{
	static const char *const kinds[] = {
		JAVA_MANAGEMENT "ClassLoadingMXBean", JAVA_MANAGEMENT "CompilationMXBean",
		JAVA_MANAGEMENT "MemoryMXBean",       JAVA_MANAGEMENT "MemoryManagerMXBean",
		JAVA_MANAGEMENT "MemoryPoolMXBean",   JAVA_MANAGEMENT "OperatingSystemMXBean",
		JAVA_MANAGEMENT "RuntimeMXBean",      JAVA_MANAGEMENT "ThreadMXBean",
		JAVA_MANAGEMENT "BufferPoolMXBean",   "com/sun/management/HotSpotDiagnosticMXBean"};
	jclass factory = java_class(java, JAVA_PUBLIC_FACTORY);
	jobject server = java_call_static(java, java_class(java, JMX "MBeanServerFactory"), "newMBeanServer", SERVER).l;
	struct problem ignored;

	for (size_t i = 0; server && i < COUNT_OF(kinds); i++) {
		jobjectArray beans =
			java_array(java, java_call_static(java, factory, "getPlatformMXBeans",
		                                          "(Ljava/lang/Class;)" JAVA_LIST, java_class(java, kinds[i]))
		                                 .l);

		for (jsize k = 0; k < java_length(java, beans); k++) {
			jobject bean = java_item(java, beans, k);

			java_call(java, server, "registerMBean", "(" JAVA_OBJECT JMX_NAME ")L" JMX "ObjectInstance;",
			          bean, java_call(java, bean, "getObjectName", "()" JMX_NAME).l);
		}
		/* An image may lack the module of one kind. */
		java_recover(java, &ignored);
	}
	return server;
}

/* Making the platform's server initialises the LogManager, and an application that sets its own later would lose it. */
jobject mbeans_server(struct java *java, bool *is_private, struct problem *reason)
{
	JNIEnv *jni = java->jni;
	jobject server = fields_static(jni, vm_boot_class(jni, JAVA_PUBLIC_FACTORY), "platformMBeanServer").l;
	jobject none = NULL;

	*is_private = !server && !vm_is_initialised(vm_boot_class(jni, "java/util/logging/LogManager"));
	if (*is_private && vm.release < JAVA_FIRST_MODULAR) {
		problem_write(reason, "the application has no MBean server yet, and on JDK 8 making one would fix its "
		                      "choice of LogManager; the jvm_get_* services have the platform's figures");
		return NULL;
	}
	if (*is_private && !private_server && (server = make_private_server(java))) {
		jobject kept = (*jni)->NewGlobalRef(jni, server);

		if (!atomic_compare_exchange_strong(&private_server, &none, kept))
			(*jni)->DeleteGlobalRef(jni, kept);
	}
	if (!server)
		server = *is_private ? private_server
		                     : java_call_static(java, java_class(java, JAVA_PUBLIC_FACTORY),
		                                        "getPlatformMBeanServer", SERVER)
		                               .l;
	if (java_recover(java, reason) != STATUS_OK && strstr(reason->text, "NoClassDefFoundError"))
		problem_write(reason, "the JVM has no usable java.management module, and so no MBeans");
	return server;
}

struct reader {
	struct java *java;
	struct snapshot *snapshot;
	jclass composite, tabular;
	size_t values;
};

static struct value read_any(struct reader *reader, jobject object, int depth);

static bool is_full(const struct reader *reader)
{
	return reader->values >= LIMIT_MBEAN_VALUES || reader->snapshot->arena->failed;
}

static void say_cut(const struct reader *reader, struct value *record, jsize left_out)
{
	struct arena *arena = reader->snapshot->arena;

	if (left_out)
		value_add_field(arena, record, "...", value_string(arena_printf(arena, "%d more", left_out)));
}

static struct value read_composite(struct reader *reader, jobject data, int depth)
{
	struct java *java = reader->java;
	struct arena *arena = reader->snapshot->arena;
	jobject type = java_call(java, data, "getCompositeType", "()L" OPEN "CompositeType;").l;
	jobjectArray keys = java_array(java, java_call(java, type, "keySet", "()Ljava/util/Set;").l);
	struct value record = value_record(NULL, 0);
	jsize i = 0;

	for (; i < java_length(java, keys) && !is_full(reader); i++) {
		jstring key = java_item(java, keys, i);
		const char *name = vm_read_string(java->jni, key, arena).text;

		value_add_field(arena, &record, name ? name : "",
		                read_any(reader, java_call(java, data, "get", "(" JAVA_STRING ")" JAVA_OBJECT, key).l,
		                         depth + 1));
	}
	say_cut(reader, &record, java_length(java, keys) - i);
	return record;
}

/* Each row goes by its index. A map's row has just a key and a value, and gives the value. */
static struct value read_table(struct reader *reader, jobject data, int depth)
{
	struct java *java = reader->java;
	struct arena *arena = reader->snapshot->arena;
	jobject type = java_call(java, data, "getTabularType", "()L" OPEN "TabularType;").l;
	struct value index =
		java_strings(java, java_array(java, java_call(java, type, "getIndexNames", "()" JAVA_LIST).l), arena);
	jobjectArray rows = java_array(java, java_call(java, data, "values", "()Ljava/util/Collection;").l);
	struct value record = value_record(NULL, 0);
	struct buffer name = {0};
	jsize i = 0;

	for (; i < java_length(java, rows) && !is_full(reader); i++) {
		struct value row = read_any(reader, java_item(java, rows, i), depth + 1);
		const struct value *value =
			row.length == 2 && value_field(&row, "key") ? value_field(&row, "value") : NULL;

		buffer_clear(&name);
		for (size_t k = 0; k < value_item_count(&index); k++) {
			const struct value *part = index.items[k].text ? value_field(&row, index.items[k].text) : NULL;

			buffer_add_string(&name, k ? "," : "");
			if (part && part->type == VALUE_STRING)
				buffer_add_string(&name, part->text);
			else if (part)
				format_value(&name, part);
		}
		value_add_field(arena, &record, arena_string(arena, buffer_string(&name)), value ? *value : row);
	}
	say_cut(reader, &record, java_length(java, rows) - i);
	buffer_free(&name);
	return record;
}

static struct value read_array(struct reader *reader, jarray array, char type, int depth)
{
	struct arena *arena = reader->snapshot->arena;
	struct value list = value_list(NULL, 0);
	jsize length = java_length(reader->java, array);
	jsize i = 0;

	for (; i < length && !is_full(reader); i++, reader->values++) {
		jvalue item = field_read_element(reader->java->jni, array, i, type);

		if (type == 'L' || type == '[') {
			value_append(arena, &list, read_any(reader, item.l, depth + 1));
			vm_drop(reader->java->jni, item.l);
		} else {
			value_append(arena, &list, snapshot_take(reader->snapshot, type, item));
		}
	}
	if (i < length)
		value_append(arena, &list, value_string(arena_printf(arena, "... %d more", length - i)));
	return list;
}

static struct value read_object(struct reader *reader, jobject object, int depth)
{
	struct java *java = reader->java;
	struct arena *arena = reader->snapshot->arena;
	const char *name = classes_name_of_object(java->jni, object, arena);

	if (strcmp(name, "java.lang.String") == 0)
		return vm_read_string(java->jni, object, arena);
	if (strcmp(name, "javax.management.ObjectName") == 0 || strcmp(name, "java.math.BigInteger") == 0 ||
	    strcmp(name, "java.math.BigDecimal") == 0)
		return java_text(java, object, "toString", arena);
	int64_t time = strcmp(name, "java.util.Date") == 0 ? java_call(java, object, "getTime", "()J").j : -1;

	if (time >= 0 && time < INT64_MAX / MILLISECOND)
		return value_number(VALUE_TIME, time * MILLISECOND);
	if (depth < LIMIT_MBEAN_DEPTH && *name == '[')
		return read_array(reader, object, name[1], depth);
	if (depth < LIMIT_MBEAN_DEPTH && (*java->jni)->IsInstanceOf(java->jni, object, reader->composite))
		return read_composite(reader, object, depth);
	if (depth < LIMIT_MBEAN_DEPTH && (*java->jni)->IsInstanceOf(java->jni, object, reader->tabular))
		return read_table(reader, object, depth);
	return snapshot_take(reader->snapshot, 'L', (jvalue){.l = object});
}

static struct value read_any(struct reader *reader, jobject object, int depth)
{
	JNIEnv *jni = reader->java->jni;

	reader->values++;
	if (!object || reader->java->thrown || !vm_push_frame(jni))
		return VALUE_OF_NULL;
	struct value value = read_object(reader, object, depth);

	reader->java->thrown = (*jni)->PopLocalFrame(jni, reader->java->thrown);
	return value;
}

struct value mbeans_read(struct java *java, struct snapshot *snapshot, jobject object)
{
	return read_any(&(struct reader){java, snapshot, java_class(java, OPEN "CompositeData"),
	                                 java_class(java, OPEN "TabularData")},
	                object, 0);
}
