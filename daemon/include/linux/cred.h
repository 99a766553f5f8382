/* SPDX-License-Identifier: GPL-2.0 */
/* The caller's credentials. There is one user namespace, and only root has capabilities. */
#ifndef HOST_LINUX_CRED_H
#define HOST_LINUX_CRED_H

#include <linux/sched.h>
#include <linux/uidgid.h>

struct user_namespace;

#define current_euid() (host_caller.euid)
#define current_egid() (host_caller.egid)
#define capable(capability) (!current_euid())
#define ns_capable(ns, capability) capable(capability)

#define current_user_ns() NULL
#define get_user_ns(ns) (ns)
#define put_user_ns(ns) ((void)(ns))
#define make_kuid(ns, uid) (uid)
#define make_kgid(ns, gid) (gid)
#define from_kuid_munged(ns, uid) (uid)
#define from_kgid_munged(ns, gid) (gid)

/* The program supplies this. */
bool in_egroup_p(kgid_t gid);

#endif /* HOST_LINUX_CRED_H */
