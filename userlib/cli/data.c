// SPDX-License-Identifier: MIT
/* The subcommands that work on roots and their values: load, get, roots and watch. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"
#include "probe.h"
#include "progress.h"
#include "report.h"

/* A value is large if its text has more bytes than this, and than this share of the heap. */
#define LARGE_TEXT_MIN (4 << 20)
#define LARGE_TEXT_SHARE 8

struct input {
	int fd;
	int error;
	uint64_t done, total; /* 0 if the total is not known */
	struct progress progress;
};

static ssize_t read_input(void *context, void *buffer, size_t size)
{
	struct input *input = context;
	ssize_t got = TEMP_FAILURE_RETRY(read(input->fd, buffer, size));

	if (got < 0) {
		input->error = errno;
		return -1;
	}
	input->done += got;
	update_progress(&input->progress, input->done, input->total, !got);
	return got;
}

static struct input open_input(const char *path, bool progress)
{
	struct input input = { .progress = begin_progress("read", progress) };
	struct stat file;

	input.fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : STDIN_FILENO;
	if (input.fd < 0 || fstat(input.fd, &file))
		die(status_of_file(errno), "cannot open %s: %m", path);
	if (S_ISREG(file.st_mode))
		input.total = file.st_size;
	return input;
}

static bool is_named_as_lines(const char *path)
{
	const char *extension = strrchr(path, '.') ?: "";

	return !strcasecmp(extension, ".jsonl") || !strcasecmp(extension, ".ndjson");
}

static shmgc_handle import(shmgc_heap *heap, struct input *input, const char *path, bool lines)
{
	shmgc_handle value = lines ? shmgc_json_read_lines(heap, read_input, input, NULL) :
				     shmgc_json_read(heap, read_input, input, NULL);
	enum status status = errno == ERANGE ? STATUS_BAD_DATA : status_of(errno);

	end_progress(&input->progress);
	if (input->error)
		die(STATUS_FAILED, "cannot read %s: %s", path, strerror(input->error));
	if (!value)
		die(status, "%s: %s", input->fd ? path : "standard input", shmgc_error());
	return value;
}

static bool has_other_clients(shmgc_heap *heap)
{
	struct shmgc_heap_stats stats;

	checked(shmgc_get_stats(heap, &stats));
	return stats.clients > 1;
}

/*
 * Programs keep a handle to a map or a cache, and would go on using one that its root has lost.
 * Returns the name of the kind if @old is such a table, or NULL. Fails if it may be in use.
 */
static const char *check_replaceable(shmgc_thread *t, void *old, const char *root)
{
	enum shmgc_value_kind kind = SHMGC_VALUE_ERROR;

	/* A root of a damaged heap may lead nowhere. */
	if (shmgc_is_object(old) && shmgc_locate(shmgc_thread_heap(t), old) == old)
		kind = shmgc_value_kind_of(t, old);
	if (!is_table(kind))
		return NULL;
	if (has_other_clients(shmgc_thread_heap(t)))
		die(STATUS_EXISTS,
		    "root \"%s\" holds a %s, and programs that have the heap open would go on using it; load into another root, stop them ('shmgc who' lists them), or remove the root with 'shmgc rm --root'",
		    root, shmgc_value_kind_name(kind));
	return shmgc_value_kind_name(kind);
}

static void check_root(shmgc_heap *heap, shmgc_root *root, const char *name)
{
	SECTION(t, heap);

	check_replaceable(t, shmgc_root_get(t, root), name);
}

static void replace(shmgc_heap *heap, shmgc_root *root, const char *name, shmgc_handle value)
{
	shmgc_thread *t = begin_section(heap);
	const char *table;
	void *old;

	do {
		old = shmgc_root_get(t, root);
		table = check_replaceable(t, old, name);
	} while (!checked(shmgc_root_cas(t, root, old, nonnull(shmgc_handle_value(t, value)))));
	end_section(&t);
	if (table)
		complain("replaced the %s in root \"%s\", which no program had open", table, name);
}

enum status run_load(const struct request *request)
{
	const char *name = request->operands[1], *path = request->operands[2];
	shmgc_heap *heap = open_heap(request, 0, 0);
	struct input input = open_input(path, request->progress);
	shmgc_root *root = shmgc_root_open(heap, name, 0);
	shmgc_handle value;

	/* A bad root fails at once, and a failed import leaves no new root behind. */
	if (!root && errno != ENOENT)
		die_library();
	if (root)
		check_root(heap, root, name);
	value = import(heap, &input, path, request->lines || is_named_as_lines(path));
	root = nonnull(shmgc_root_open(heap, name, SHMGC_CREATE));
	replace(heap, root, name, value);

	begin_record(NULL);
	put_text("root", NULL, name);
	put_count("version", NULL, shmgc_root_version(root));
	put_bytes("input_bytes", NULL, input.done);
	end_record();
	return STATUS_OK;
}

/* What a pointer leads to: a handle, or else a copy of a field. It has neither if there is none. */
struct finding {
	shmgc_handle value;
	struct shmgc_place field;
};

/* That there is nothing at @pointer is fatal if @needed. */
static struct finding look_up(shmgc_heap *heap, shmgc_root *root, const char *pointer, bool needed)
{
	SECTION(t, heap);
	struct finding found = { 0 };
	struct shmgc_place place;

	if (shmgc_pointer_find(t, shmgc_root_value(t, root), pointer, &place)) {
		if (errno != ENOENT || needed)
			die_library();
	} else if (!place.value) {
		found.field = copy_field(place);
	} else {
		found.value = shmgc_hold(t, place.value);
		if (!found.value)
			die_library();
	}
	return found;
}

static int write_output(void *stream, const void *data, size_t size)
{
	if (fwrite(data, 1, size, stream) != size)
		flush_output();
	return 0;
}

/* Drops the handle. Returns false if @writer has failed with EFBIG. */
static bool write_value(const struct request *request, shmgc_heap *heap, shmgc_handle value,
			shmgc_json_writer *writer, void *context)
{
	unsigned int flags = (request->pretty ? SHMGC_JSON_PRETTY : 0) |
			     (request->ascii ? SHMGC_JSON_ASCII : 0) |
			     (request->allow_nan ? SHMGC_JSON_NAN : 0) |
			     (request->lossy ? SHMGC_JSON_LOSSY : 0);
	int err = shmgc_json_write(heap, value, flags, writer, context);

	if (err && errno == EDOM)
		die(STATUS_BAD_DATA, "%s; --lossy prints a stand-in%s", shmgc_error(),
		    request->allow_nan ? "" :
					 ", and --allow-nan prints NaN and infinities as they are");
	if (err && errno != EFBIG)
		die_library();
	shmgc_drop(heap, value);
	return !err;
}

void print_value(const struct request *request, shmgc_heap *heap, shmgc_handle value)
{
	write_value(request, heap, value, write_output, stdout);
}

static void print_finding(const struct request *request, shmgc_heap *heap, struct finding found)
{
	if (found.value)
		print_value(request, heap, found.value);
	else
		print_field(request, found.field);
}

struct text {
	char *data;
	size_t size, limit;
};

static int write_memory(void *context, const void *data, size_t size)
{
	struct text *text = context;

	errno = EFBIG;
	if (size > text->limit - text->size)
		return -1;
	text->data = allocated(realloc(text->data, text->size + size + 1));
	memcpy(text->data + text->size, data, size);
	text->size += size;
	return 0;
}

static struct finding find_value(const struct request *request, shmgc_heap *heap)
{
	shmgc_root *root = nonnull(shmgc_root_open(heap, request->operands[1], 0));

	return look_up(heap, root, request->operands[2] ?: "", true);
}

/* Lets go of the value before printing it. Returns false, with nothing printed, if it is large. */
static bool print_if_small(const struct request *request, shmgc_heap *heap)
{
	struct text text = { .limit = LARGE_TEXT_MIN };
	struct finding found = find_value(request, heap);
	struct shmgc_heap_stats stats;
	bool is_small;

	if (!found.value) {
		print_field(request, found.field);
		return true;
	}
	checked(shmgc_get_stats(heap, &stats));
	if (text.limit < stats.used_bytes / LARGE_TEXT_SHARE)
		text.limit = stats.used_bytes / LARGE_TEXT_SHARE;
	is_small = write_value(request, heap, found.value, write_memory, &text);
	if (is_small)
		write_output(stdout, text.data, text.size);
	free(text.data);
	return is_small;
}

/*
 * A value that is held while a slow reader takes its text keeps garbage alive, and can fill the
 * heap. So a large one is printed from a copy, unless the heap is damaged or memory is short.
 */
enum status run_get(const struct request *request)
{
	shmgc_heap *heap = open_heap(request, 0, SHMGC_READ_ONLY);

	die_on_heap_faults();
	if (!print_if_small(request, heap)) {
		heap = copy_root(heap, request->operands[1]) ?: heap;
		print_finding(request, heap, find_value(request, heap));
	}
	putchar('\n');
	return STATUS_OK;
}

enum status run_watch(const struct request *request)
{
	shmgc_heap *heap = open_heap(request, 0, SHMGC_READ_ONLY);
	shmgc_root *root = nonnull(shmgc_root_open(heap, request->operands[1], 0));
	shmgc_watch *watch = nonnull(shmgc_watch_open(root));
	const char *pointer = request->operands[2];
	uint64_t version = shmgc_root_version(root), deadline = SHMGC_FOREVER;

	die_on_heap_faults();
	for (uint64_t lines = 1;; lines++) {
		struct finding found = pointer ? look_up(heap, root, pointer, false) :
						 (struct finding){ 0 };
		uint64_t printed = version;

		printf(request->json ? "{\"version\":%" PRIu64 : "%" PRIu64, version);
		if (found.value || found.field.data) {
			fputs(request->json ? ",\"value\":" : " ", stdout);
			print_finding(request, heap, found);
		}
		puts(request->json ? "}" : "");
		flush_output();
		if (lines == request->count)
			return STATUS_OK;
		if (request->timeout_ns)
			deadline = shmgc_deadline_after(request->timeout_ns);
		while (version == printed)
			checked(shmgc_watch_wait(watch, deadline, 0, &version));
	}
}

/* What a root holds. It is read in a section, and printed outside. */
struct contents {
	const char *kind, *type;
	ssize_t length;
};

static struct contents describe(shmgc_thread *t, shmgc_root *root, bool damaged)
{
	struct contents contents = { .kind = "empty", .length = -1 };
	void *ref = shmgc_root_get(t, root);
	enum shmgc_value_kind kind;

	if (!ref)
		return contents;
	contents.kind = "invalid";
	if (shmgc_is_object(ref)) {
		shmgc_type type = probe_type(shmgc_thread_heap(t), ref);

		if (!type)
			return contents;
		contents.type = shmgc_type_describe(type)->name;
	}
	kind = shmgc_value_kind_of(t, ref);
	contents.kind = kind ? shmgc_value_kind_name(kind) : "unknown";
	/* A length may lie behind further references. */
	if (damaged)
		return contents;
	if (is_table(kind) || kind == SHMGC_VALUE_SNAPSHOT)
		contents.length = shmgc_map_count(t, ref);
	else
		contents.length = shmgc_value_length(t, ref);
	return contents;
}

static void list_root(shmgc_heap *heap, const char *name, bool damaged)
{
	shmgc_root *root = shmgc_root_open(heap, name, 0);
	struct contents contents;
	shmgc_thread *t;

	if (!root && errno == ENOENT)
		return;
	nonnull(root);
	t = begin_section(heap);
	contents = describe(t, root, damaged);
	end_section(&t);
	begin_record(NULL);
	put_count("version", "VERSION", shmgc_root_version(root));
	put_text("kind", "KIND", contents.kind);
	put_count("length", "LENGTH", contents.length < 0 ? UNKNOWN : (uint64_t)contents.length);
	put_text("type", "TYPE", contents.type);
	put_text("name", "NAME", name);
	end_record();
	shmgc_root_close(root);
}

enum status run_roots(const struct request *request)
{
	shmgc_heap *heap = open_heap(request, 0, SHMGC_READ_ONLY);
	struct shmgc_heap_stats stats;
	char name[SHMGC_NAME_SIZE];
	uint32_t cursor = 0;

	die_on_heap_faults();
	checked(shmgc_get_stats(heap, &stats));
	begin_list(NULL);
	while (checked(shmgc_root_next(heap, &cursor, name))) {
		if (request->names)
			put_name(name);
		else
			list_root(heap, name, stats.damage.cause);
	}
	end_list();
	return STATUS_OK;
}
