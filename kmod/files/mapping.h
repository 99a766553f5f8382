/* SPDX-License-Identifier: GPL-2.0 */
/* A client's two mappings. host/view.h says how their faults and unmapping keep in step. */
#ifndef _SHMGC_MAPPING_H
#define _SHMGC_MAPPING_H

#include <linux/fs.h>

struct shmgc_heap;

int shmgc_mapping_mmap(struct file *file, struct vm_area_struct *vma);
struct file *shmgc_mapping_find_file(struct shmgc_heap *heap);

#endif /* _SHMGC_MAPPING_H */
