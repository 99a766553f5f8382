// SPDX-License-Identifier: MIT
/*
 * shmgc rm. A word too many on its command line reads as another heap, so nothing is removed
 * until every operand has been checked.
 */
#include <unistd.h>

#include "cli.h"
#include "report.h"

static enum status refuse(void)
{
	enum status status = status_of(errno);

	complain("%s", shmgc_error());
	return status;
}

static bool has_root(shmgc_heap *heap, const char *wanted)
{
	char name[SHMGC_NAME_SIZE];
	uint32_t cursor = 0;

	while (checked(shmgc_root_next(heap, &cursor, name))) {
		if (!strcmp(name, wanted))
			return true;
	}
	return false;
}

static enum status check_root(const struct request *request, shmgc_heap *heap, const char *text)
{
	if (has_root(heap, request->root))
		return STATUS_OK;
	complain("heap \"%s\" has no root \"%s\"; 'shmgc roots' lists them", text, request->root);
	return STATUS_NOT_FOUND;
}

static enum status refuse_stranger(const char *text)
{
	complain("cannot remove heap \"%s\": only its owner may", text);
	return STATUS_DENIED;
}

static enum status check_heap(shmgc_heap *heap, const char *text)
{
	struct shmgc_heap_info info;

	checked(shmgc_get_info(heap, &info));
	if (!(info.flags & SHMGC_HEAP_LINKED)) {
		complain("heap %llu has no name to remove", info.id);
		return STATUS_NOT_FOUND;
	}
	/* Setting no option takes the same rights as removing the heap. */
	if (!shmgc_set_options(heap, 0, &SHMGC_OPTIONS()))
		return STATUS_OK;
	return errno == EPERM ? refuse_stranger(text) : refuse();
}

/* An owner may remove a heap whose mode does not let it open the heap. */
static enum status check_unopened(const struct request *request, const char *text, uint64_t *id)
{
	uint64_t cursor = 0, wanted = request->by_id ? parse_number(text, "a heap's id") : 0;
	struct shmgc_heap_info info;

	while (checked(shmgc_heap_next(&cursor, 0, &info))) {
		if (wanted ? info.id != wanted : strcmp(info.name, text))
			continue;
		*id = info.id;
		/* A lone operand is left to the module, which also knows of capabilities. */
		if (info.config.uid == geteuid() || request->operand_count == 1)
			return STATUS_OK;
	}
	return refuse_stranger(text);
}

/* Finds the id of an operand's heap, or complains if the removal would fail. */
static enum status check_operand(const struct request *request, int operand, uint64_t *id)
{
	shmgc_heap *heap = try_open_heap(request, operand, SHMGC_NO_ATTACH);
	const char *text = request->operands[operand];
	enum status status;

	if (!heap && errno == EACCES && !request->root)
		return check_unopened(request, text, id);
	if (!heap)
		return refuse();
	*id = shmgc_heap_id(heap);
	status = request->root ? check_root(request, heap, text) : check_heap(heap, text);
	shmgc_close(heap);
	return status;
}

static int remove_one(const struct request *request, uint64_t id)
{
	shmgc_heap *heap;
	int result;

	if (!request->root)
		return shmgc_unlink_id(id);
	heap = shmgc_open_id(id, SHMGC_NO_ATTACH);
	result = heap ? shmgc_root_unlink(heap, request->root) : -1;
	shmgc_close(heap);
	return result;
}

static bool is_repeated(const uint64_t *ids, int index)
{
	for (int i = 0; i < index; i++) {
		if (ids[i] == ids[index])
			return true;
	}
	return false;
}

static enum status remove_operands(const struct request *request)
{
	uint64_t *ids = allocated(calloc(request->operand_count, sizeof(*ids)));
	enum status refusal = STATUS_OK, status = STATUS_OK;

	for (int i = 0; i < request->operand_count; i++)
		refusal = check_operand(request, i, &ids[i]) ?: refusal;
	if (refusal && request->operand_count > 1)
		complain("nothing was removed; each operand of rm is a heap");
	for (int i = 0; !refusal && i < request->operand_count; i++) {
		if (is_repeated(ids, i))
			continue;
		if (remove_one(request, ids[i]))
			status = refuse();
		else if (request->json)
			put_name(request->operands[i]);
	}
	free(ids);
	return refusal ?: status;
}

static void remove_all(const struct request *request)
{
	struct shmgc_heap_info info;
	uint64_t cursor = 0;

	while (checked(shmgc_heap_next(&cursor, 0, &info))) {
		if (shmgc_unlink_id(info.id)) {
			if (errno != EPERM && errno != ENOENT)
				die_library();
		} else if (request->json) {
			put_name(info.name);
		}
	}
}

enum status run_rm(const struct request *request)
{
	enum status status = STATUS_OK;

	if (!request->operand_count && (!request->all || request->root))
		die(STATUS_USAGE, "rm takes HEAP... or --all; see 'shmgc rm --help'");
	begin_list(NULL);
	if (request->all)
		remove_all(request);
	else
		status = remove_operands(request);
	end_list();
	return status;
}
