/* SPDX-License-Identifier: MIT */
/*
 * libshmgc: one garbage-collected heap for several processes.
 *
 * Include this header only. Every call is thread-safe, and none is
 * async-signal-safe. A call that fails returns -1, NULL or a handle of 0, sets
 * errno and leaves a message for shmgc_error().
 */
#ifndef SHMGC_H
#define SHMGC_H

#include <shmgc/base.h>
#include <shmgc/heap.h>
#include <shmgc/section.h>
#include <shmgc/type.h>
#include <shmgc/object.h>
#include <shmgc/root.h>
#include <shmgc/handle.h>
#include <shmgc/weak.h>
#include <shmgc/pin.h>
#include <shmgc/ticket.h>
#include <shmgc/channel.h>
#include <shmgc/lock.h>
#include <shmgc/inspect.h>
#include <shmgc/capture.h>
#include <shmgc/image.h>
#include <shmgc/value.h>
#include <shmgc/builder.h>
#include <shmgc/json.h>
#include <shmgc/map.h>
#include <shmgc/cache.h>
#include <shmgc/sorted.h>
#include <shmgc/weak_map.h>

#endif /* SHMGC_H */
