// SPDX-License-Identifier: MIT
/* A builder's calls, and the sections that they run in. */
#include <stdlib.h>

#include "base/error.h"
#include "core/heap.h"
#include "runtime/thread.h"
#include "values/array.h"
#include "values/builder.h"
#include "values/builder_marks.h"
#include "values/builder_stack.h"
#include "values/dict.h"
#include "values/format.h"
#include "values/hash.h"
#include "values/memo.h"
#include "values/scalar.h"
#include "values/value.h"

#define SHARED_STRING_MAX 128
#define BYTES_PER_STEP (256 << 10)

/* The argument of a call. */
struct item {
	/* What is to be made. FORM_FOREIGN adds @value or else @handle, and FORM_SCRATCH @mark. */
	enum form form;
	union {
		int64_t integer;
		double real;
		shmgc_handle handle;
		size_t mark;
		struct shmgc_array_info blob; /* a string and bytes have only the data and size */
	};
	shmgc_value value;
};

typedef int step_function(shmgc_builder *b, struct item *item);

shmgc_builder *shmgc_builder_new(shmgc_heap *heap)
{
	shmgc_builder *b;

	if (shmgc__need_client(heap))
		return NULL;
	b = calloc(1, sizeof(*b));
	if (!b)
		return no_value(shmgc__fail_no_memory());
	b->heap = heap;
	return b;
}

void shmgc__builder_pause(shmgc_builder *b)
{
	if (b->t)
		shmgc_leave(b->t);
	b->t = NULL;
}

static void forget(shmgc_builder *b)
{
	shmgc_drop(b->heap, b->handle);
	shmgc__memo_clear(&b->strings);
	shmgc__memo_clear(&b->keys);
	b->handle = 0;
	b->top = 0;
	b->depth = 0;
	b->marks = 0;
}

void shmgc_builder_reset(shmgc_builder *b)
{
	shmgc__builder_pause(b);
	forget(b);
	free(b->message);
	b->message = NULL;
	b->error = 0;
	b->lacks = 0;
}

void shmgc_builder_free(shmgc_builder *b)
{
	if (!b)
		return;
	shmgc_builder_reset(b);
	free(b->open);
	free(b);
}

/*
 * Keeps the failure that was just reported, so that later calls repeat it. No cache is to make room
 * yet: the rest of the value may be more than evicting could ever give.
 */
static int stick(shmgc_builder *b)
{
	b->error = errno ?: EINVAL;
	b->lacks = shmgc__take_refused_bytes();
	b->message = strdup(shmgc_error());
	shmgc__builder_pause(b);
	forget(b);
	errno = b->error;
	return -1;
}

/* About what adding an item takes. It errs high, since it takes no string for shared. */
static uint64_t bytes_for(const struct item *item)
{
	uint64_t slot = sizeof(shmgc_value);

	if (!item)
		return 0;
	if (is_list(item->form) || is_dict(item->form) || item->form == FORM_TAGGED)
		return 2 * slot + SHMGC_HEADER_SIZE;
	if (item->form == FORM_BYTES || item->form == FORM_ARRAY ||
	    (item->form == FORM_STRING && item->blob.size > SHORT_STRING_MAX))
		return 2 * slot + SHMGC_HEADER_SIZE + item->blob.size;
	return slot;
}

static int repeat_failure(shmgc_builder *b, const struct item *item)
{
	if (b->lacks && __builtin_add_overflow(b->lacks, bytes_for(item), &b->lacks))
		b->lacks = UINT64_MAX;
	return b->message ? shmgc__fail(b->error, "%s", b->message) : shmgc__fail_no_memory();
}

static int find_home(shmgc_builder *b)
{
	/* After a fork the scratch objects are still the parent's. */
	if (b->handle && b->serial != b->heap->serial) {
		if (b->top || b->depth)
			return shmgc__fail(ENOTCONN, "a value was left half built across a fork");
		forget(b);
	}
	if (b->handle) {
		b->home = shmgc_handle_get(b->t, b->handle);
		return b->home ? 0 : -1;
	}
	b->home = form_new(b->t, FORM_SCRATCH, HOMES);
	if (!b->home || shmgc__seed(b->t, &b->seed))
		return -1;
	b->serial = b->heap->serial;
	b->handle = shmgc_hold(b->t, b->home);
	return b->handle ? 0 : -1;
}

static int run(shmgc_builder *b, step_function *step, struct item *item)
{
	if (b->error)
		return repeat_failure(b, item);
	for (;;) {
		bool nested;
		int result = 0;

		if (!b->t) {
			b->t = shmgc_enter(b->heap);
			if (!b->t)
				return stick(b);
			result = find_home(b);
		}
		result = result ?: step(b, item);
		nested = shmgc__depth(b->t) > 1;
		if (result || !b->lingers || shmgc_should_leave(b->t))
			shmgc__builder_pause(b);
		if (!result)
			return 0;
		if (result < 0 && errno != EAGAIN)
			return stick(b);
		if (result < 0 && nested)
			return -1;
	}
}

static shmgc_value share_string(shmgc_builder *b, const char *text, size_t size)
{
	struct shmgc_key key = shmgc_key_string_n(text, size);
	uint32_t hash = memo_hash(shmgc__hash(&key, b->seed));
	unsigned int way = 0;
	void *string;

	while ((string = memo_next(&b->strings, b->home[HOME_STRINGS], hash, &way)))
		if (shmgc_length(string) == size + 1 && !memcmp(string, text, size))
			return string;
	string = form_new(b->t, FORM_STRING, size + 1);
	if (!string || shmgc__memo_add(b->t, &b->strings, &b->home[HOME_STRINGS], hash, string))
		return NULL;
	return memcpy(string, text, size);
}

static void *new_blob(shmgc_thread *t, enum form form, const struct shmgc_array_info *blob)
{
	if (form == FORM_ARRAY)
		return shmgc__array_new(t, blob->dtype, blob->rank, blob->shape, blob->size);
	return form_new(t, form, blob->size + (form == FORM_STRING));
}

/* Copies the next piece of a string, bytes or an array, and sets @value after the last. */
static int copy_blob(shmgc_builder *b, const struct item *item, shmgc_value *value)
{
	const struct shmgc_array_info *blob = &item->blob;
	void *object = b->home[HOME_WORK];
	size_t piece;
	char *to;

	if (!object) {
		object = new_blob(b->t, item->form, blob);
		if (!object)
			return -1;
		b->copied = 0;
	}
	to = item->form == FORM_ARRAY ? array_data(object, blob->size) : object;
	piece = blob->size - b->copied < BYTES_PER_STEP ? blob->size - b->copied : BYTES_PER_STEP;
	if (piece)
		memcpy(to + b->copied, (const char *)blob->data + b->copied, piece);
	b->copied += piece;
	*value = b->copied == blob->size ? object : NULL;
	shmgc_store(b->t, &b->home[HOME_WORK], *value ? NULL : object);
	return STEP_MORE;
}

static bool wants_key(const shmgc_builder *b)
{
	const struct container *c = innermost(b);

	return c && c->lanes == 2 && c->count % 2 == 0;
}

static int add_step(shmgc_builder *b, struct item *item)
{
	shmgc_value value = NULL;
	int result = -1;

	if (shmgc__builder_prepare(b))
		return -1;
	if (item->form == FORM_FOREIGN)
		value = item->value ?: shmgc__handle_value(b->t, item->handle);
	else if (item->form == FORM_SCRATCH)
		value = shmgc__builder_marked(b, item->mark);
	else if (item->form == FORM_INT)
		value = shmgc_int(b->t, item->integer);
	else if (item->form == FORM_DOUBLE)
		value = shmgc_double(b->t, item->real);
	else if (item->form == FORM_STRING && item->blob.size <= SHARED_STRING_MAX)
		value = short_string(item->blob.data, item->blob.size) ?:
				share_string(b, item->blob.data, item->blob.size);
	else
		result = copy_blob(b, item, &value);
	if (!value)
		return result;
	if (item->form != FORM_STRING && wants_key(b) && shmgc__check_dict_key(b->t, value))
		return -1;
	shmgc__builder_push(b, value);
	return 0;
}

static int open_step(shmgc_builder *b, struct item *item)
{
	if (wants_key(b))
		return shmgc__wrong_kind(item->form,
					 "a string, an integer or a key as a dictionary's key");
	if (b->depth == SHMGC_DEPTH_MAX)
		return shmgc__too_deep();
	if (shmgc__builder_prepare(b))
		return -1;
	if (b->depth == b->capacity) {
		struct container *open = reallocarray(b->open, 2 * b->depth + 8, sizeof(*open));

		if (!open)
			return shmgc__fail_no_memory();
		b->open = open;
		b->capacity = 2 * b->depth + 8;
	}
	b->open[b->depth++] = (struct container){ .base = b->top,
						  .lanes = 1 + is_dict(item->form),
						  .tagged = item->form == FORM_TAGGED };
	return 0;
}

static int close_step(shmgc_builder *b, struct item *item __attribute__((__unused__)))
{
	return shmgc__builder_close(b);
}

static int finish_step(shmgc_builder *b, struct item *item)
{
	if (b->depth || !b->top)
		return shmgc__fail(EINVAL, b->depth ? "a list or a dictionary is still open" :
						      "nothing has been built");
	item->handle = shmgc_hold(b->t, stack_of(b)[0]);
	if (!item->handle)
		return -1;
	shmgc_store(b->t, &b->home[HOME_STACK], NULL);
	shmgc_store(b->t, &b->home[HOME_MARKS], NULL);
	b->top = 0;
	b->marks = 0;
	return 0;
}

shmgc_handle shmgc_builder_finish(shmgc_builder *b)
{
	struct item item = { .handle = 0 };

	if (run(b, finish_step, &item) && b->error) {
		uint64_t lacks = b->lacks;

		shmgc_builder_reset(b);
		shmgc__note_refused_bytes(lacks);
	}
	return item.handle;
}

int shmgc_build_value(shmgc_builder *b, shmgc_value value)
{
	if (value)
		return run(b, add_step, &(struct item){ .form = FORM_FOREIGN, .value = value });
	if (b->error)
		return repeat_failure(b, NULL);
	return errno == EAGAIN ? -1 : stick(b);
}

int shmgc_build_handle(shmgc_builder *b, shmgc_handle handle)
{
	return run(b, add_step, &(struct item){ .form = FORM_FOREIGN, .handle = handle });
}

int shmgc_build_null(shmgc_builder *b)
{
	return shmgc_build_value(b, SHMGC_NULL);
}

int shmgc_build_bool(shmgc_builder *b, bool truth)
{
	return shmgc_build_value(b, shmgc_bool(truth));
}

int shmgc_build_int(shmgc_builder *b, int64_t number)
{
	return run(b, add_step, &(struct item){ .form = FORM_INT, .integer = number });
}

int shmgc_build_double(shmgc_builder *b, double number)
{
	return run(b, add_step, &(struct item){ .form = FORM_DOUBLE, .real = number });
}

int shmgc_build_string(shmgc_builder *b, const char *text, size_t size)
{
	struct item item = { .form = FORM_STRING, .blob = { .data = text, .size = size } };

	if (!b->error && shmgc__check_utf8(text, size))
		return stick(b);
	return run(b, add_step, &item);
}

int shmgc_build_bytes(shmgc_builder *b, const void *data, size_t size)
{
	struct item item = { .form = FORM_BYTES, .blob = { .data = data, .size = size } };

	return run(b, add_step, &item);
}

int shmgc_build_array(shmgc_builder *b, enum shmgc_dtype dtype, unsigned int rank,
		      const uint64_t *shape, const void *data)
{
	struct item item = { .form = FORM_ARRAY, .blob = { dtype, rank, shape, data, 0 } };

	if (!b->error && shmgc__array_size(dtype, rank, shape, &item.blob.size))
		return stick(b);
	return run(b, add_step, &item);
}

int shmgc_build_list(shmgc_builder *b)
{
	return run(b, open_step, &(struct item){ .form = FORM_LIST });
}

int shmgc_build_dict(shmgc_builder *b)
{
	return run(b, open_step, &(struct item){ .form = FORM_DICT });
}

int shmgc_build_tagged(shmgc_builder *b)
{
	return run(b, open_step, &(struct item){ .form = FORM_TAGGED });
}

int shmgc_build_end(shmgc_builder *b)
{
	return run(b, close_step, NULL);
}

static int mark_step(shmgc_builder *b, struct item *item __attribute__((__unused__)))
{
	return shmgc__builder_mark(b);
}

ssize_t shmgc_builder_mark(shmgc_builder *b)
{
	return run(b, mark_step, NULL) ? -1 : (ssize_t)b->marks - 1;
}

int shmgc_build_again(shmgc_builder *b, size_t mark)
{
	return run(b, add_step, &(struct item){ .form = FORM_SCRATCH, .mark = mark });
}
