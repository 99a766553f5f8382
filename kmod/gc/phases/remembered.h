/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Marking from the remembered set: the dirty blocks of old regions, and the objects of frozen
 * ones. Few of a block's slots lead into the collection set. Those are logged while there is
 * room, which spares the flush a second scan.
 */
#ifndef _SHMGC_GC_REMEMBERED_H
#define _SHMGC_GC_REMEMBERED_H

struct shmgc_worker;

void shmgc_remembered_begin(struct shmgc_worker *worker);
int shmgc_remembered_scan(struct shmgc_worker *worker, int budget);

#endif /* _SHMGC_GC_REMEMBERED_H */
