// SPDX-License-Identifier: MIT
/* The subcommands that make, change, collect and repair heaps. */
#include "cli.h"
#include "report.h"

/* A command that changes a heap is silent, but gives JSON readers the new state. */
static enum status finish(const struct request *request, shmgc_heap *heap)
{
	struct sample sample;

	if (request->json) {
		take_sample(heap, &sample);
		report_sample(&sample);
	}
	return STATUS_OK;
}

enum status run_create(const struct request *request)
{
	struct shmgc_options options = request->settings;
	shmgc_heap *heap;

	options.uid = 0;
	options.gid = 0;
	heap = nonnull(shmgc_open(request->operands[0],
				  SHMGC_CREATE | SHMGC_EXCLUSIVE | SHMGC_NO_ATTACH, &options));
	/* Creation takes no owner, and reads a zero as the default. */
	if (request->settings_mask &&
	    shmgc_set_options(heap, request->settings_mask, &request->settings)) {
		enum status status = status_of(errno);

		complain("%s", shmgc_error());
		shmgc_unlink_id(shmgc_heap_id(heap));
		return status;
	}
	return finish(request, heap);
}

enum status run_set(const struct request *request)
{
	struct shmgc_options options = request->settings;
	struct shmgc_heap_info info;
	shmgc_heap *heap;

	if (!request->settings_mask)
		die(STATUS_USAGE, "nothing to set; 'shmgc set --help' lists the settings");
	heap = open_heap(request, 0, SHMGC_NO_ATTACH);
	checked(shmgc_get_info(heap, &info));
	options.policy |= info.config.policy & ~request->policy_mask;
	checked(shmgc_set_options(heap, request->settings_mask, &options));
	return finish(request, heap);
}

enum status run_gc(const struct request *request)
{
	unsigned int flags = request->compact ? SHMGC_COLLECT_COMPACT :
			     request->young   ? SHMGC_COLLECT_YOUNG :
						0;
	shmgc_heap *heap = open_heap(request, 0, SHMGC_NO_ATTACH);
	struct shmgc_heap_stats before, after;

	checked(shmgc_get_stats(heap, &before));
	checked(shmgc_collect_with(heap, flags, NULL));
	checked(shmgc_get_stats(heap, &after));
	begin_record(NULL);
	put_bytes("reclaimed_bytes", "reclaimed", after.reclaimed_bytes - before.reclaimed_bytes);
	put_bytes("moved_bytes", "moved", after.moved_bytes - before.moved_bytes);
	put_bytes("live_bytes", "live", after.live_bytes);
	put_time("pause_ns", "pause", after.pause_last_ns);
	end_record();
	return STATUS_OK;
}

static bool looks_sound(shmgc_heap *heap)
{
	shmgc_capture *capture =
		nonnull(shmgc_capture_take(heap, SHMGC_CAPTURE_HELD | SHMGC_CAPTURE_ANY_MOMENT));
	int err = shmgc_capture_verify(capture);

	if (err && errno != EUCLEAN)
		die_library();
	shmgc_capture_free(capture);
	return !err;
}

/* The kernel's verifier stops the heap, so it runs only to confirm and name what a copy shows. */
enum status run_verify(const struct request *request)
{
	shmgc_heap *heap = open_heap(request, 0, SHMGC_NO_ATTACH);
	struct shmgc_heap_stats stats;

	if ((request->thorough || !looks_sound(heap)) &&
	    shmgc_collect_with(heap, SHMGC_COLLECT_VERIFY, NULL) && errno != EUCLEAN)
		die_library();
	checked(shmgc_get_stats(heap, &stats));
	begin_record(NULL);
	put_text("state", "state", stats.damage.cause ? "damaged" : "ok");
	report_damage(&stats.damage);
	end_record();
	if (!stats.damage.cause)
		return STATUS_OK;
	complain(
		"run the writers with SHMGC_DEBUG=1 to find the cause; 'shmgc reset' empties the heap");
	return STATUS_DAMAGED;
}

enum status run_reset(const struct request *request)
{
	shmgc_heap *heap = open_heap(request, 0, SHMGC_NO_ATTACH);

	checked(shmgc_reset(heap));
	return finish(request, heap);
}

enum status run_evict(const struct request *request)
{
	uint64_t client = parse_number(request->operands[1], "a client's id");
	shmgc_heap *heap = open_heap(request, 0, SHMGC_NO_ATTACH);

	if (!shmgc_evict(heap, client))
		return finish(request, heap);
	if (errno != ENOENT)
		die_library();
	die(STATUS_NOT_FOUND, "the heap has no client %" PRIu64 "; 'shmgc who' lists their ids",
	    client);
}
