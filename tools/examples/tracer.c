/* Prints the calls of methods in any number of JVMs: omis-example-tracer 'com.shop.Cart.*' 'cart*' [COUNT] */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <omis.h>

static const char request[] =
	"method_has_exited(methods(pattern, jvms(which))): print([$thread, $name, $args, $elapsed])";

struct tracer {
	struct omis *omis;
	long left; /* calls to show; negative is no end */
	int status;
};

/* A JVM's text may hold control characters, which omis_value_format escapes. */
static void print_call(const struct omis_value *values)
{
	for (size_t i = 0; i < omis_value_length(values); i++) {
		char *text = omis_value_format(omis_value_item(values, i));

		printf("%s%s", i ? " " : "", text ? text : "?");
		free(text);
	}
	putchar('\n');
	fflush(stdout);
}

static void on_reply(const struct omis_reply *reply, void *data)
{
	struct tracer *tracer = data;
	const struct omis_row *row;

	for (size_t i = 0; tracer->left && (row = omis_reply_row(reply, i)); i++) {
		if (omis_row_status(row) != OMIS_STATUS_OK) {
			fprintf(stderr, "%s: %s\n", omis_status_name(omis_row_status(row)), omis_row_error(row));
			tracer->status = 1;
		} else if (strcmp(omis_row_service(row), "csr_define") == 0) {
			fprintf(stderr, "tracing in %ld JVMs\n", (long)omis_value_int(omis_row_get(row, "matched")));
		} else if (omis_reply_kind(reply) == OMIS_REPLY_EVENT) {
			print_call(omis_row_get(row, "values"));
			tracer->left--;
		}
	}
	if (omis_reply_kind(reply) != OMIS_REPLY_END)
		return;
	if (omis_reply_code(reply))
		fprintf(stderr, "%s\n", omis_error(tracer->omis));
	tracer->left = 0;
	tracer->status = 1;
}

int main(int argc, char **argv)
{
	if (argc < 3 || argc > 4) {
		fprintf(stderr, "usage: %s METHODS JVMS [COUNT]\n", argv[0]);
		return 2;
	}
	struct tracer tracer = {omis_new(), argc > 3 ? strtol(argv[3], NULL, 10) : -1};

	if (!tracer.omis)
		return 1;
	if (omis_connect(tracer.omis, NULL) || omis_bind_string(tracer.omis, "pattern", argv[1]) ||
	    omis_bind_string(tracer.omis, "which", argv[2]) ||
	    omis_send(tracer.omis, request, strlen(request), on_reply, &tracer, NULL)) {
		fprintf(stderr, "%s\n", omis_error(tracer.omis));
		tracer = (struct tracer){tracer.omis, 0, 1};
	}
	/* A failure reaches the callback as the end of the script. */
	while (tracer.left)
		omis_dispatch(tracer.omis, -1);
	omis_free(tracer.omis);
	return tracer.status;
}
