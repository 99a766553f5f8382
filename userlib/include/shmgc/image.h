/* SPDX-License-Identifier: MIT */
/*
 * Images: files from which a heap can be made again, at any address and on any machine.
 *
 * An image has the heap's settings and types, its roots, its channels with their
 * messages and jobs, and all that those lead to, as of one moment between the
 * writers' sections. Handles, pins, tickets and locks belong to processes, and
 * are not in it. The section of a writer that is stopped is saved as far as it has
 * come, as if that writer had been killed.
 */
#ifndef SHMGC_IMAGE_H
#define SHMGC_IMAGE_H

#include <shmgc/heap.h>

SHMGC_BEGIN_DECLS_

/* What a save or a restore has done. Its layout is fixed. */
struct shmgc_image_report {
	uint64_t bytes; /* of the file */
	uint64_t objects;
	uint64_t standstill_ns; /* for which a save kept the writers waiting */
	uint64_t stopped_client; /* whose unfinished section is in the image, or 0 */
};

/* @done and @total are bytes of the file. A result other than 0 fails the call with ECANCELED. */
typedef int shmgc_image_progress(void *context, uint64_t done, uint64_t total);

/* Each field may be 0. */
struct shmgc_image_options {
	size_t struct_size SHMGC_ZERO_;
	const char *root SHMGC_ZERO_; /* save only this root, and no channel */
	uint64_t max_size SHMGC_ZERO_; /* restore with this limit instead of the image's */
	uint64_t size_ceiling SHMGC_ZERO_; /* and with this ceiling */
	shmgc_image_progress *progress SHMGC_ZERO_;
	void *context SHMGC_ZERO_;
	struct shmgc_image_report *report SHMGC_ZERO_; /* filled in on success */
};

/* Makes options, as SHMGC_OPTIONS() does. */
#ifdef __cplusplus
#define SHMGC_IMAGE_OPTIONS(...)                                                            \
	(static_cast<const struct shmgc_image_options &>(__extension__ shmgc_image_options{ \
		.struct_size = sizeof(shmgc_image_options), __VA_ARGS__ }))
#else
#define SHMGC_IMAGE_OPTIONS(...)                                                          \
	((struct shmgc_image_options){ .struct_size = sizeof(struct shmgc_image_options), \
				       __VA_ARGS__ })
#endif

/*
 * Saves an image. A file at @path is replaced in one step, once the new one is on
 * the disk, and gets no wider permissions than the heap has. A device or a pipe is
 * written to. @options may be NULL. Fails as shmgc_capture_take(), with the errors
 * of files, and:
 *
 * EUCLEAN  the heap is damaged
 * ENOENT   the root in @options does not exist
 */
int shmgc_save(shmgc_heap *heap, const char *path, const struct shmgc_image_options *options);

/* Writes an image to a descriptor, and does not sync it. */
int shmgc_save_fd(shmgc_heap *heap, int fd, const struct shmgc_image_options *options);

#define SHMGC_UNNAMED (1U << 17) /* for restoring: make a heap without a name */

/*
 * Makes a new heap from an image, and returns it attached and writable. Others can
 * open it once it is complete, under @name or, if that is NULL, the name that it
 * was saved with. Takes SHMGC_UNNAMED. It gets the owner and the group that it had,
 * if the caller may give it those; without that group it is private. Fails as
 * shmgc_open(), with the errors of files, and:
 *
 * EEXIST   a heap has that name
 * EINVAL   there is no name, since the saved heap had none
 * EBADMSG  the file is no image, or is truncated or altered
 * EPROTO   it has a newer format
 * ENOMEM   it does not fit in the max_size of @options, or in memory
 */
shmgc_heap *shmgc_restore(const char *path, const char *name, unsigned int flags,
			  const struct shmgc_image_options *options);

/* Reads the image from a descriptor. A regular file or a pipe must end where the image does. */
shmgc_heap *shmgc_restore_fd(int fd, const char *name, unsigned int flags,
			     const struct shmgc_image_options *options);

SHMGC_END_DECLS_

#endif /* SHMGC_IMAGE_H */
