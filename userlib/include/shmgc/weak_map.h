/* SPDX-License-Identifier: MIT */
/*
 * A weak map is a map that does not keep its values alive. Use it through <shmgc/map.h>. Once
 * nothing else leads to a value, the next collection of old objects takes it, and its key is then
 * absent for every call: in the map, in its copies and in its snapshots. Later updates give back
 * the room of such entries, a few each. shmgc_map_count() looks at every entry.
 *
 * A value must be something that can be collected. An update fails with:
 *
 *   EINVAL      it puts null, a boolean, a number, a string of up to 7 bytes or the snapshot of
 *               a new or cleared map, or it increments or touches
 *   EOPNOTSUPP  the module is too old to have weak references
 */
#ifndef SHMGC_WEAK_MAP_H
#define SHMGC_WEAK_MAP_H

#include <shmgc/map.h>

SHMGC_BEGIN_DECLS_

/* Makes an empty weak map, inside a section. */
shmgc_value shmgc_weak_map_new(shmgc_thread *t);

/* As shmgc_map_open(). A root that holds anything but a weak map is EINVAL. */
shmgc_handle shmgc_weak_map_open(shmgc_heap *heap, const char *root, unsigned int flags);

SHMGC_END_DECLS_

#endif /* SHMGC_WEAK_MAP_H */
