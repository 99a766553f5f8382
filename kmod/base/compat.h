/* SPDX-License-Identifier: GPL-2.0 */
/* Differences between kernels. Kbuild probes the headers, since stable kernels backport. */
#ifndef _SHMGC_COMPAT_H
#define _SHMGC_COMPAT_H

#include <linux/mm.h>
#include <linux/ns_common.h>

#ifndef SHMGC_HAVE_VM_FLAGS_SET
static inline void vm_flags_set(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags |= flags;
}

static inline void vm_flags_clear(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags &= ~flags;
}
#endif

#ifndef SHMGC_HAVE_NS_REF_READ
#define ns_ref_read(namespace) refcount_read(&(namespace)->ns.count)
#endif

#endif /* _SHMGC_COMPAT_H */
