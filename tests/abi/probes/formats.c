// SPDX-License-Identifier: MIT
/*
 * What the library leaves in a heap: the words of sample values, made with a fixed seed and clock,
 * and the types behind them as the kernel keeps them. It runs on the native rig.
 *
 * An object is written as its type, its length and its payload, with each object that it refers to
 * in place of the address. A long text is cut, and ends with a digest of the whole.
 */
#define XXH_INLINE_ALL
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <xxhash.h>

#include <shmgc.h>

#include "../../../userlib/src/sys.h"

#define SHOWN 320
#define SECOND 1000000000ULL
#define MANY 600 /* more than a flat list, a flat dictionary or a bucket holds */

#define SAMPLE(expression) sample(#expression, expression)

static shmgc_heap *heap;
static shmgc_thread *t;
static FILE *text;
static char *text_data;
static size_t text_size;

int __real_clock_gettime(clockid_t clock, struct timespec *now);

int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
	if (clock != CLOCK_REALTIME)
		return __real_clock_gettime(clock, now);
	*now = (struct timespec){ .tv_sec = 1000000000 };
	return 0;
}

int __wrap_getentropy(void *buffer, size_t size)
{
	memset(buffer, 0x5a, size);
	return 0;
}

static void need(bool success)
{
	if (!success) {
		fprintf(stderr, "formats: %s\n", shmgc_error());
		exit(1);
	}
}

static void start_fact(void)
{
	text = open_memstream(&text_data, &text_size);
	need(text);
}

static void end_fact(const char *kind, const char *name)
{
	fclose(text);
	printf("%s %s = %.*s", kind, name, SHOWN, text_data);
	if (text_size > SHOWN)
		printf("... digest %016lx", XXH64(text_data, text_size, 0));
	putchar('\n');
	free(text_data);
}

static bool is_reference(const struct shmgc_type_spec *spec, size_t offset)
{
	if (offset >= spec->size && spec->element_size)
		offset = spec->size + (offset - spec->size) % spec->element_size;
	for (const struct shmgc_field *field = spec->fields; field->name; field++) {
		if (field->kind == SHMGC_KIND_REF && offset - field->offset < field->size)
			return true;
	}
	return false;
}

static void write_value(shmgc_value value)
{
	const struct shmgc_type_spec *spec;
	const uintptr_t *words = (const uintptr_t *)value;
	size_t size;

	if (!shmgc_is_object(value)) {
		fprintf(text, "%lx", (uintptr_t)value);
		return;
	}
	spec = shmgc_type_describe(shmgc_type_by_id(heap, shmgc_type_id_of(value)));
	size = spec->size + shmgc_length(value) * spec->element_size;
	fprintf(text, "(%s[%zu]", spec->name, shmgc_length(value));
	for (size_t i = 0; i * 8 < size; i++) {
		fputc(' ', text);
		if (is_reference(spec, i * 8))
			write_value((shmgc_value)words[i]);
		else
			fprintf(text, "%lx", words[i]);
	}
	fputc(')', text);
}

static void sample(const char *name, shmgc_value value)
{
	need(value);
	start_fact();
	write_value(value);
	end_fact("value", name);
}

static shmgc_value list_of(size_t count)
{
	shmgc_value *items = calloc(count + 1, sizeof(*items)), list;

	need(items);
	for (size_t i = 0; i < count; i++)
		items[i] = shmgc_int(t, i);
	list = shmgc_list(t, items, count);
	free(items);
	return list;
}

/* Integers and strings in turn. XXH3 works differently up to 3, 8, 16, 128 and 240 bytes. */
static struct shmgc_key key_number(size_t i)
{
	static char name[MANY];

	if (i % 2)
		return shmgc_key_int(i);
	memset(name, 'k', sizeof(name));
	return shmgc_key_string_n(name, i);
}

static shmgc_value dict_of(size_t count)
{
	shmgc_value keys[MANY], values[MANY];

	for (size_t i = 0; i < count; i++) {
		struct shmgc_key key = key_number(i);

		keys[i] = key.data ? shmgc_string_n(t, key.data, key.size) : shmgc_int(t, i);
		values[i] = shmgc_int(t, i);
	}
	return shmgc_dict(t, keys, values, count);
}

static shmgc_value filled(shmgc_value map, size_t count)
{
	need(!shmgc_map_put(t, map, shmgc_key_bytes("\0\1", 2), SHMGC_TRUE));
	for (size_t i = 1; i < count; i++)
		need(!shmgc_map_put(t, map, key_number(i), shmgc_int(t, i)));
	return map;
}

static void scalars(void)
{
	SAMPLE(shmgc_int(t, -2));
	SAMPLE(shmgc_int(t, (1LL << 60) - 1));
	SAMPLE(shmgc_int(t, 1LL << 60));
	SAMPLE(shmgc_int(t, -(1LL << 60)));
	SAMPLE(shmgc_int(t, -(1LL << 60) - 1));
	SAMPLE(shmgc_double(t, 0.0));
	SAMPLE(shmgc_double(t, -0.0));
	SAMPLE(shmgc_double(t, -0.1));
	SAMPLE(shmgc_double(t, 0x1p-255));
	SAMPLE(shmgc_double(t, 0x1p-256));
	SAMPLE(shmgc_double(t, 0x1p256));
	SAMPLE(shmgc_double(t, 0x1p257));
	SAMPLE(shmgc_double(t, INFINITY));
	SAMPLE(shmgc_string(t, ""));
	SAMPLE(shmgc_string(t, "7 bytes"));
	SAMPLE(shmgc_string(t, "8 bytes."));
	SAMPLE(shmgc_bytes(t, "", 0));
	SAMPLE(shmgc_bytes(t, "abc", 3));
}

static void containers(void)
{
	static const uint64_t shape[] = { 2, 3 };
	static const int16_t data[] = { 1, 2, 3, 4, 5, -6 };

	SAMPLE(shmgc_array(t, SHMGC_DTYPE_INT16, 2, shape, data));
	SAMPLE(shmgc_tagged(t, shmgc_string(t, "tuple"), list_of(1)));
	SAMPLE(shmgc_key_value(t, shmgc_key_bytes("abc", 3)));
	SAMPLE(list_of(0));
	SAMPLE(list_of(256));
	SAMPLE(list_of(257));
	SAMPLE(list_of(65537));
	SAMPLE(dict_of(0));
	SAMPLE(dict_of(16));
	SAMPLE(dict_of(17));
	SAMPLE(dict_of(256));
	SAMPLE(dict_of(257));
	SAMPLE(shmgc_map_new(t));
	SAMPLE(shmgc_map_snapshot(t, shmgc_map_new(t)));
	SAMPLE(filled(shmgc_map_new(t), 3));
	SAMPLE(filled(shmgc_map_new(t), 32));
	SAMPLE(filled(shmgc_map_new(t), 33));
	SAMPLE(filled(shmgc_map_new(t), MANY));
	SAMPLE(filled(shmgc_sorted_new(t), 3));
	SAMPLE(filled(shmgc_sorted_new(t), 40));
	SAMPLE(shmgc_cache_new(t, 4096, 0));
	SAMPLE(filled(shmgc_cache_new(t, 4096, 60 * SECOND), 2));
	SAMPLE(filled(shmgc_cache_new(t, 65536, 60 * SECOND), MANY));
}

static void print_type(int fd, shmgc_type type)
{
	static unsigned char description[SHMGC_TYPE_DESCRIPTION_MAX];
	struct shmgc_ioc_type raw = {
		.id = shmgc_type_id(type),
		.description = (uintptr_t)description,
		.description_size = sizeof(description),
	};

	need(!shmgc__sys_ioctl(fd, SHMGC_IOC_TYPE_GET, &raw));
	start_fact();
	fprintf(text, "version %u, %u bytes and %u an element", raw.version, raw.size,
		raw.element_size);
	for (const struct shmgc_field *f = shmgc_type_describe(type)->fields; f->name; f++)
		fprintf(text, ", %s (kind %u) at %u", f->name, f->kind, f->offset);
	end_fact("type", raw.name);

	start_fact();
	for (uint32_t i = 0; i < raw.description_size; i++)
		fprintf(text, "%02x", description[i]);
	end_fact("description", raw.name);
}

static void types(void)
{
	struct table {
		float weights[4];
		struct {
			void *key;
			int hits;
		} rows[];
	};
	int fd = shmgc_export_fd(heap, 0);
	shmgc_type type;

	need(fd >= 0);
	need(shmgc_define(heap, SHMGC_ARRAY_TYPE(struct table, rows, SHMGC_I32(rows[0].hits),
						 SHMGC_ARRAY(SHMGC_KIND_F32, weights),
						 SHMGC_REF(rows[0].key))));
	for (uint32_t id = 1; (type = shmgc_type_by_id(heap, id)); id++)
		print_type(fd, type);
	shmgc__sys_close(fd);
}

int main(void)
{
	static const char document[] = "[{\"id\": 1, \"on\": true}, {\"id\": 2.5, \"on\": null}]";
	struct shmgc_ticket ticket = { .heap = 0x123, .secret = { 0xab, [15] = 0xcd } };
	char ticket_text[SHMGC_TICKET_TEXT_SIZE];
	shmgc_handle parsed;

	heap = shmgc_open(NULL, SHMGC_CREATE, NULL);
	need(heap);
	parsed = shmgc_json_parse(heap, document, strlen(document), NULL);
	need(parsed && !shmgc_reserve(heap, 16 << 20));
	t = shmgc_enter(heap);
	need(t);
	scalars();
	containers();
	sample("from JSON", shmgc_handle_get(t, parsed));
	shmgc_leave(t);
	types();
	shmgc_close(heap);

	shmgc_ticket_format(&ticket, ticket_text);
	printf("ticket = %s\n", ticket_text);
	return 0;
}
