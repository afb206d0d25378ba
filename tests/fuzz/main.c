/* What libFuzzer calls. OMIS_FUZZ_TARGET names the target, and its seeds are written to OMIS_FUZZ_SEEDS if that is set.
 */
#include "protocol/base/file.h"
#include "tests/fuzz/mutate.h"

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t most, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t length, size_t most);

static const struct fuzz_target *target;

static void write_seed(const void *bytes, size_t length)
{
	static unsigned count;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/seed-%u", getenv("OMIS_FUZZ_SEEDS"), ++count);
	PROMISE(file_replace(path, bytes, length, false));
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
	const struct fuzz_target *const targets[] = FUZZ_TARGETS;
	const char *name = getenv("OMIS_FUZZ_TARGET");

	(void)argc, (void)argv;
	for (size_t i = 0; name && i < COUNT_OF(targets); i++)
		if (strcmp(targets[i]->name, name) == 0)
			target = targets[i];
	if (!target) {
		fprintf(stderr, "OMIS_FUZZ_TARGET must be one of:");
		for (size_t i = 0; i < COUNT_OF(targets); i++)
			fprintf(stderr, " %s", targets[i]->name);
		fprintf(stderr, "\n");
		exit(2);
	}
	if (!getenv("OMIS_FUZZ_SEEDS"))
		return 0;
	target->sow(write_seed);
	if (target->recall)
		target->recall(write_seed);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
	target->run(bytes, length);
	return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t most, unsigned seed)
{
	return mutate_input(target, bytes, length, most, (uint64_t)seed + 1, LLVMFuzzerMutate);
}
