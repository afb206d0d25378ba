/* Prints the heap usage of the JVMs whose names match a glob: omis-example-heap 'cart*' */
#include <inttypes.h>
#include <stdio.h>

#include <omis.h>

int main(int argc, char **argv)
{
	struct omis *omis = omis_new();
	struct omis_reply *reply = NULL;
	int status = 0;

	if (argc != 2) {
		fprintf(stderr, "usage: %s GLOB\n", argv[0]);
		status = 2;
	} else if (!omis || omis_connect(omis, NULL) || omis_bind_string(omis, "which", argv[1]) ||
	           omis_request(omis, ":jvm_get_memory(jvms(which))", &reply)) {
		fprintf(stderr, "%s\n", omis_error(omis));
		status = 3;
	}
	for (size_t i = 0; i < omis_reply_count(reply); i++) {
		const struct omis_row *row = omis_reply_row(reply, i);

		if (omis_row_status(row) == OMIS_STATUS_OK) {
			printf("%s uses %" PRId64 " of %" PRId64 " bytes\n", omis_row_object(row),
			       omis_value_int(omis_row_get(row, "heap_used")),
			       omis_value_int(omis_row_get(row, "heap_max")));
		} else {
			fprintf(stderr, "%s\n", omis_row_error(row));
			status = 1;
		}
	}
	omis_reply_free(reply);
	omis_free(omis);
	return status;
}
