/* SPDX-License-Identifier: GPL-2.0 */
#ifndef HOST_LINUX_UIDGID_H
#define HOST_LINUX_UIDGID_H

#include <sys/types.h>

typedef uid_t kuid_t;
typedef gid_t kgid_t;
typedef unsigned short umode_t;

#define __kuid_val(uid) (uid)
#define uid_eq(a, b) ((a) == (b))
#define gid_eq(a, b) ((a) == (b))
#define uid_valid(uid) ((uid) != (uid_t)-1)
#define gid_valid(gid) ((gid) != (gid_t)-1)

#endif /* HOST_LINUX_UIDGID_H */
