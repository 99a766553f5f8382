// SPDX-License-Identifier: MIT
/* The subcommands save and restore, and private copies of a root for others to read. */
#include <sys/mman.h>
#include <unistd.h>

#include "cli.h"
#include "progress.h"
#include "report.h"

static int show_progress(void *progress, uint64_t done, uint64_t total)
{
	update_progress(progress, done, total, done == total);
	return 0;
}

static void report_image(const struct shmgc_image_report *report)
{
	put_bytes("bytes", NULL, report->bytes);
	put_count("objects", NULL, report->objects);
}

enum status run_save(const struct request *request)
{
	struct progress progress = begin_progress("wrote", request->progress);
	const char *path = request->operands[1];
	bool to_output = !strcmp(path, "-");
	struct shmgc_image_report report;
	const struct shmgc_image_options options =
		SHMGC_IMAGE_OPTIONS(.root = request->root, .progress = show_progress,
				    .context = &progress, .report = &report);
	shmgc_heap *heap;
	int err;

	if (to_output && request->json)
		die(STATUS_USAGE, "the image and --json cannot both go to the standard output");
	if (to_output && isatty(STDOUT_FILENO))
		die(STATUS_USAGE, "an image is not text; redirect the output, or name a file");
	heap = open_heap(request, 0, SHMGC_READ_ONLY | SHMGC_NO_ATTACH);
	err = to_output ? shmgc_save_fd(heap, STDOUT_FILENO, &options) :
			  shmgc_save(heap, path, &options);
	end_progress(&progress);
	checked(err);
	if (report.stopped_client)
		complain(
			"client %" PRIu64
			" is stopped or asleep in a section, which was saved as far as it had come",
			report.stopped_client);

	begin_record(NULL);
	report_image(&report);
	put_time("standstill_ns", NULL, report.standstill_ns);
	put_count("stopped_client", NULL, report.stopped_client ?: UNKNOWN);
	end_record();
	return STATUS_OK;
}

enum status run_restore(const struct request *request)
{
	struct progress progress = begin_progress("read", request->progress);
	const char *path = request->operands[0], *name = request->operands[1];
	bool from_input = !strcmp(path, "-");
	struct shmgc_image_report report;
	const struct shmgc_image_options options =
		SHMGC_IMAGE_OPTIONS(.max_size = request->settings.max_size,
				    .size_ceiling = request->settings.size_ceiling,
				    .progress = show_progress, .context = &progress,
				    .report = &report);
	struct shmgc_heap_info info;
	shmgc_heap *heap;

	if (from_input && isatty(STDIN_FILENO))
		die(STATUS_USAGE, "an image is not text; redirect the input, or name a file");
	heap = from_input ? shmgc_restore_fd(STDIN_FILENO, name, 0, &options) :
			    shmgc_restore(path, name, 0, &options);
	end_progress(&progress);
	if (!heap && (errno == EBADMSG || errno == EPROTO))
		die(STATUS_BAD_DATA, "%s: %s", from_input ? "standard input" : path, shmgc_error());
	checked(shmgc_get_info(nonnull(heap), &info));

	begin_record(NULL);
	put_text("name", NULL, info.name);
	put_count("id", NULL, info.id);
	put_bytes("max_size", NULL, info.config.max_size);
	report_image(&report);
	end_record();
	return STATUS_OK;
}

shmgc_heap *copy_root(shmgc_heap *heap, const char *root)
{
	const struct shmgc_image_options options = SHMGC_IMAGE_OPTIONS(.root = root);
	int fd = memfd_create("shmgc-image", MFD_CLOEXEC);
	shmgc_heap *copy = NULL;

	if (fd < 0)
		return NULL;
	if (!shmgc_save_fd(heap, fd, &options) && !lseek(fd, 0, SEEK_SET))
		copy = shmgc_restore_fd(fd, NULL, SHMGC_UNNAMED, NULL);
	close(fd);
	return copy;
}
