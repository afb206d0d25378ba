/* Prints the collections in a Flight Recorder file: omis-example-pauses cart.jfr */
#include <stdio.h>
#include <stdlib.h>

#include <omis_jfr.h>

int main(int argc, char **argv)
{
	if (argc != 2) {
		fprintf(stderr, "usage: %s FILE\n", argv[0]);
		return 2;
	}
	struct omis_jfr *jfr = omis_jfr_open(argv[1]);
	enum omis_jfr_code code = omis_jfr_select(jfr, "jdk.GarbageCollection");
	const struct omis_value *fields;

	while (!code && !(code = omis_jfr_next(jfr)) && !(code = omis_jfr_fields(jfr, OMIS_JFR_BRIEF, &fields))) {
		char *cause = omis_value_format(omis_value_get(fields, "cause"));

		printf("%9.3f ms  %s\n", omis_value_real(omis_value_get(fields, "sumOfPauses")) / 1e6,
		       cause ? cause : "");
		free(cause);
	}
	if (code != OMIS_JFR_END)
		fprintf(stderr, "%s\n", omis_jfr_error(jfr));
	omis_jfr_close(jfr);
	return code != OMIS_JFR_END;
}
