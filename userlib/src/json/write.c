// SPDX-License-Identifier: MIT
/*
 * JSON out. The walk keeps its own stack, so that it can stop after any step, put what is open in
 * handles, and leave its section to call the writer.
 */
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "core/heap.h"
#include "json/names.h"
#include "json/text.h"
#include "runtime/section.h"
#include "values/array.h"
#include "values/dict.h"
#include "values/format.h"
#include "values/key.h"
#include "values/list.h"
#include "values/tagged.h"
#include "values/value.h"

#define FLUSH_SIZE (64 << 10)
#define PIECE_SIZE (8 << 10) /* of a string, in one step */
#define KNOWN_FLAGS (SHMGC_JSON_PRETTY | SHMGC_JSON_LOSSY | SHMGC_JSON_ASCII | SHMGC_JSON_NAN)

/* A value that is partly written. An array has a frame for each dimension. */
struct frame {
	shmgc_value value;
	shmgc_handle handle; /* 0 until the section is first left */
	enum form form;
	unsigned int axis;
	uint64_t first; /* which of the array's rows on this axis comes first */
	uint64_t cursor;
	struct json_names names;
	bool bare; /* of a string, without quotes; of a dictionary, only its keys */
	bool started;
};

struct output {
	shmgc_heap *heap;
	shmgc_thread *t;
	struct json_text text;
	unsigned int depth;
	struct frame frames[SHMGC_DEPTH_MAX + SHMGC_RANK_MAX];
};

static struct frame *push(struct output *out, shmgc_value value, enum form form, const char *mark)
{
	struct frame *frame = &out->frames[out->depth++];

	*frame = (struct frame){ .value = value, .form = form };
	text_add_literal(&out->text, mark);
	return frame;
}

static void new_line(struct output *out)
{
	if (!(out->text.flags & SHMGC_JSON_PRETTY))
		return;
	text_add_literal(&out->text, "\n");
	for (unsigned int i = 0; i < out->depth; i++)
		text_add_literal(&out->text, "  ");
}

static struct frame *drop_frame(struct output *out)
{
	struct frame *frame = &out->frames[--out->depth];

	if (frame->handle)
		shmgc_drop(out->heap, frame->handle);
	shmgc__string_set_free(&frame->names.given);
	return frame;
}

static int pop(struct output *out, const char *mark)
{
	if (drop_frame(out)->started)
		new_line(out);
	text_add_literal(&out->text, mark);
	return 0;
}

static void start_item(struct output *out, struct frame *frame)
{
	if (frame->started)
		text_add_literal(&out->text, ",");
	frame->started = true;
	new_line(out);
}

static void add_key(struct output *out, struct frame *frame, struct shmgc_key key)
{
	text_add_literal(&out->text, "\"");
	shmgc__text_name(&out->text, &frame->names, out->t, frame->value, key);
	text_add_literal(&out->text, out->text.flags & SHMGC_JSON_PRETTY ? "\": " : "\":");
}

/* A key as a member of a set. */
static void add_member(struct json_text *text, shmgc_value value)
{
	struct shmgc_text local;
	struct shmgc_key key = key_of(value, &local);

	if (key.kind == SHMGC_VALUE_INT)
		return shmgc__text_int(text, key.number);
	text_add_literal(text, "\"");
	shmgc__text_key(text, key);
	text_add_literal(text, "\"");
}

static int add_object(struct output *out, const void *object)
{
	shmgc_type type = shmgc_type_by_id(out->heap, shmgc_type_id_of(object));
	const char *name;

	if (!type || !shmgc__text_allows(&out->text, "an object of a program's own type"))
		return -1;
	name = shmgc_type_describe(type)->name;
	text_add_literal(&out->text, "\"<");
	shmgc__text_escaped(&out->text, name, strlen(name), SIZE_MAX);
	text_add_literal(&out->text, ">\"");
	return 0;
}

/* Starts the row of an array that has this number among those of its axis. */
static void start_row(struct output *out, shmgc_value array, unsigned int axis, uint64_t row)
{
	struct shmgc_array_info info;
	struct frame *frame;

	shmgc__array_of(array, &info);
	if (axis == info.rank) {
		shmgc__text_element(&out->text, info.dtype,
				    (const char *)info.data + row * shmgc_dtype_size(info.dtype));
		return;
	}
	frame = push(out, array, FORM_ARRAY, "[");
	frame->axis = axis;
	frame->first = row * info.shape[axis];
}

static int start_container(struct output *out, shmgc_value value, enum form form)
{
	bool may_expire = false;

	if (out->depth >= SHMGC_DEPTH_MAX)
		return shmgc__too_deep();
	if (!is_list(form) && !is_dict(form)) {
		may_expire = shmgc__form_kind(form) != SHMGC_VALUE_MAP;
		value = shmgc_map_snapshot(out->t, value);
		form = FORM_SNAPSHOT;
	}
	if (!value)
		return -1;
	push(out, value, form, is_list(form) ? "[" : "{")->names.may_expire = may_expire;
	return 0;
}

static int start_value(struct output *out, shmgc_value value);

/* Large integers and tuples lose nothing that JSON could have kept. */
static int start_tagged(struct output *out, shmgc_value value)
{
	shmgc_value content = value;
	enum form form = content_form(out->t, &content);

	for (unsigned int depth = out->depth; form == FORM_TAGGED; depth++) {
		if (depth >= SHMGC_DEPTH_MAX)
			return shmgc__too_deep();
		if (!shmgc__text_allows(&out->text, "a tagged value"))
			return -1;
		value = content;
		form = content_form(out->t, &content);
	}
	if (form == FORM_STRING && shmgc__has_tag(value, SHMGC_TAG_INT)) {
		push(out, content, form, "")->bare = true;
		return 0;
	}
	if (!shmgc__has_tag(value, SHMGC_TAG_TUPLE) &&
	    !shmgc__text_allows(&out->text, "a tagged value, such as a set or a date"))
		return -1;
	if (!is_dict(form) || !shmgc__has_tag(value, SHMGC_TAG_SET))
		return start_value(out, content);
	if (out->depth >= SHMGC_DEPTH_MAX)
		return shmgc__too_deep();
	push(out, content, form, "[")->bare = true;
	return 0;
}

static int start_value(struct output *out, shmgc_value value)
{
	enum form form = form_of(out->t, value);

	switch (shmgc__form_kind(form)) {
	case SHMGC_VALUE_ERROR:
		return -1;
	case SHMGC_VALUE_NULL:
		text_add_literal(&out->text, "null");
		return 0;
	case SHMGC_VALUE_BOOL:
		text_add_literal(&out->text, value == SHMGC_TRUE ? "true" : "false");
		return 0;
	case SHMGC_VALUE_INT:
		shmgc__text_int(&out->text, int_of(value));
		return 0;
	case SHMGC_VALUE_DOUBLE:
		shmgc__text_double(&out->text, shmgc__double_of(value));
		return 0;
	case SHMGC_VALUE_STRING:
	case SHMGC_VALUE_BYTES:
		if (form == FORM_STRING || shmgc__text_allows(&out->text, "bytes"))
			push(out, value, form, "\"");
		return 0;
	case SHMGC_VALUE_ARRAY:
		if (((struct array *)value)->rank > SHMGC_RANK_MAX)
			return shmgc__too_deep();
		start_row(out, value, 0, 0);
		return 0;
	case SHMGC_VALUE_TAGGED:
		return start_tagged(out, value);
	case SHMGC_VALUE_KEY:
		add_member(&out->text, value);
		return 0;
	case SHMGC_VALUE_OBJECT:
		return add_object(out, value);
	default:
		return start_container(out, value, form);
	}
}

static int step_string(struct output *out, struct frame *frame)
{
	struct shmgc_text text;
	const char *data = object_of(frame->value);

	if (frame->form == FORM_STRING) {
		data = string_of(frame->value, &text);
		frame->cursor += shmgc__text_escaped(&out->text, data + frame->cursor,
						     text.size - frame->cursor, PIECE_SIZE);
	} else {
		text.size = shmgc_length(data);
		frame->cursor += shmgc__text_base64(&out->text, data + frame->cursor,
						    text.size - frame->cursor, PIECE_SIZE);
	}
	return frame->cursor == text.size ? pop(out, frame->bare ? "" : "\"") : 0;
}

static int step_array(struct output *out, struct frame *frame)
{
	struct shmgc_array_info info;

	shmgc__array_of(frame->value, &info);
	if (frame->cursor == info.shape[frame->axis])
		return pop(out, "]");
	start_item(out, frame);
	start_row(out, frame->value, frame->axis + 1, frame->first + frame->cursor++);
	return 0;
}

static int step_list(struct output *out, struct frame *frame)
{
	struct items items = items_of(frame->value, frame->form);

	if (frame->cursor == items.length)
		return pop(out, "]");
	start_item(out, frame);
	return start_value(out, *item_at(items, frame->cursor++));
}

static int step_dict(struct output *out, struct frame *frame)
{
	struct pairs pairs = pairs_of(frame->value, frame->form);
	struct shmgc_text text;

	if (frame->cursor == pairs.keys.length)
		return pop(out, frame->bare ? "]" : "}");
	start_item(out, frame);
	if (frame->bare) {
		add_member(&out->text, *item_at(pairs.keys, frame->cursor++));
		return 0;
	}
	add_key(out, frame, key_of(*item_at(pairs.keys, frame->cursor), &text));
	return start_value(out, *item_at(pairs.values, frame->cursor++));
}

static int step_snapshot(struct output *out, struct frame *frame)
{
	struct shmgc_key key;
	shmgc_value value;
	int found = shmgc_map_next(out->t, frame->value, &frame->cursor, &key, &value);

	if (found <= 0)
		return found ?: pop(out, "}");
	start_item(out, frame);
	add_key(out, frame, key);
	return start_value(out, value);
}

static int step(struct output *out)
{
	struct frame *frame = &out->frames[out->depth - 1];

	if (is_list(frame->form))
		return step_list(out, frame);
	if (is_dict(frame->form))
		return step_dict(out, frame);
	if (frame->form == FORM_ARRAY)
		return step_array(out, frame);
	if (frame->form == FORM_SNAPSHOT)
		return step_snapshot(out, frame);
	return step_string(out, frame);
}

static int hold_frames(struct output *out)
{
	for (struct frame *frame = out->frames; frame < out->frames + out->depth; frame++) {
		frame->handle = frame->handle ?: shmgc_hold(out->t, frame->value);
		if (!frame->handle)
			return -1;
	}
	return 0;
}

static int reload_frames(struct output *out)
{
	for (struct frame *frame = out->frames; frame < out->frames + out->depth; frame++) {
		frame->value = shmgc_handle_value(out->t, frame->handle);
		if (!frame->value)
			return -1;
	}
	return 0;
}

/* Makes text for as long as one section should last. */
static int make_some(struct output *out, shmgc_handle handle)
{
	SHMGC_SCOPE(t, out->heap);

	out->t = t;
	if (!t)
		return -1;
	if (out->depth ? reload_frames(out) : start_value(out, shmgc__handle_value(t, handle)))
		return -1;
	while (out->depth && !out->text.failed) {
		if (step(out))
			return -1;
		if (out->text.size >= FLUSH_SIZE || shmgc_should_leave(t))
			break;
	}
	return out->text.failed ? -1 : hold_frames(out);
}

int shmgc_json_write(shmgc_heap *heap, shmgc_handle handle, unsigned int flags,
		     shmgc_json_writer *writer, void *context)
{
	struct output *out;
	int err;

	if (shmgc__need_client(heap) || shmgc__need_no_section(heap, "export JSON"))
		return -1;
	if (shmgc__need_flags(flags, KNOWN_FLAGS))
		return -1;
	out = malloc(sizeof(*out));
	if (!out)
		return shmgc__fail_no_memory();
	out->heap = heap;
	out->text = (struct json_text){ .flags = flags };
	out->depth = 0;
	do {
		out->text.size = 0;
		err = make_some(out, handle);
		if (!err && writer(context, out->text.data, out->text.size))
			err = shmgc__fail(errno, "cannot write the JSON text: %m");
	} while (!err && out->depth);
	while (out->depth)
		drop_frame(out);
	free(out->text.data);
	free(out);
	return err;
}

static int write_fd(void *context, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(*(int *)context, (const char *)data + done, size - done);

		if (written >= 0)
			done += written;
		else if (errno != EINTR)
			return -1;
	}
	return 0;
}

int shmgc_json_write_fd(shmgc_heap *heap, shmgc_handle handle, unsigned int flags, int fd)
{
	return shmgc_json_write(heap, handle, flags, write_fd, &fd);
}

static int write_memory(void *context, const void *data, size_t size)
{
	struct json_text *text = context;

	text_add(text, data, size);
	return text->failed ? -1 : 0;
}

char *shmgc_json_format(shmgc_heap *heap, shmgc_handle handle, unsigned int flags)
{
	struct json_text text = { 0 };

	if (!shmgc_json_write(heap, handle, flags, write_memory, &text) &&
	    !write_memory(&text, "", 1))
		return text.data;
	free(text.data);
	return NULL;
}
