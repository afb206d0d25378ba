#include "tests/fuzz/samples.h"

#include "lang/tally/table.h"
#include "protocol/data/status.h"
#include "protocol/wire/frame.h"
#include "tests/fuzz/fuzz.h"

static void *copy_of(struct arena *arena, const ProtobufCMessage *message)
{
	ProtobufCBinaryData packed;
	void *copy = codec_pack_message(arena, message, &packed)
	                     ? codec_unpack_message(arena, message->descriptor, packed)
	                     : NULL;

	PROMISE(copy);
	return copy;
}

static ProtobufCBinaryData pack_cells(struct arena *arena)
{
	const struct value items[] = {VALUE_OF_NULL,
	                              value_bool(true),
	                              value_int(-7),
	                              value_real(VALUE_REAL, 1.5),
	                              value_string("caf\u00e9"),
	                              value_text(VALUE_BYTES, "\0\xff", 2),
	                              value_token("m_com/shop/Cart/total/5f0c1e2a_l_2_j_13"),
	                              value_number(VALUE_DURATION, MILLISECOND),
	                              value_number(VALUE_SIZE, MIB),
	                              value_real(VALUE_SHARE, 0.25),
	                              value_number(VALUE_TIME, HOUR)};
	const struct value fields[] = {value_string("count"), value_int(3), value_string("values"),
	                               value_list(items, COUNT_OF(items))};
	const struct value records[] = {value_record(fields, 2), value_record(fields, 1)};
	ProtobufCBinaryData packed;

	PROMISE(codec_pack(arena, records, COUNT_OF(records), &packed));
	return packed;
}

Wire__Rows *samples_rows(struct arena *arena)
{
	Wire__Row rows[] = {WIRE__ROW__INIT, WIRE__ROW__INIT};
	Wire__Rows batch = WIRE__ROWS__INIT;

	rows[0].object = (char *)"t_27_j_13";
	rows[1].object = (char *)"c_java/util/Map$Entry_j_2";
	rows[1].status = STATUS_TIMEOUT;
	rows[1].error = (char *)"too late";
	batch.service = (char *)"print";
	batch.action = 1;
	batch.rows = (Wire__Row *[]){&rows[0], &rows[1]};
	batch.n_rows = COUNT_OF(rows);
	batch.cells = pack_cells(arena);
	return copy_of(arena, &batch.base);
}

Wire__Event *samples_event(struct arena *arena)
{
	Wire__Event event = WIRE__EVENT__INIT;
	Wire__Rows *batch = samples_rows(arena);

	event.request = 4;
	event.name = (char *)"gc_has_ended";
	event.rows = &batch;
	event.n_rows = 1;
	FRAME_SET(event, time, HOUR);
	FRAME_SET(event, serial, 1);
	FRAME_SET(event, more, false);
	FRAME_SET(event, left_out, 2);
	return copy_of(arena, &event.base);
}

Wire__Event *samples_burst(struct arena *arena)
{
	Wire__Event *event = samples_event(arena);
	int64_t later = MICROSECOND;

	event->rows[0]->n_rows = 1;
	event->later = &later;
	event->n_later = 1;
	return copy_of(arena, &event->base);
}

Wire__Tallies *samples_tallies(struct arena *arena)
{
	struct tally_table table = TALLY_TABLE(FUZZ_MEMORY);
	Wire__Tallies tallies = WIRE__TALLIES__INIT;
	struct value key = value_token("j_1");

	for (enum tally_function function = 0; function < TALLY_FUNCTIONS; function++)
		for (int64_t time = -MICROSECOND; time < SECOND; time += SECOND / 3)
			tally_add(&table, &(struct sample){"time", function, value_list(&key, 1),
			                                   value_number(VALUE_DURATION, time)});
	PROMISE(tally_pack(&table, arena, &tallies.cells));
	tally_clear(&table);
	return copy_of(arena, &tallies.base);
}
