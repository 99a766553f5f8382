# SPDX-License-Identifier: GPL-2.0

obj-m := shmgc.o

sources = $(patsubst $(src)/%.c,%.o,$(sort $(wildcard $(src)/$(1)/*.c)))
shmgc-y := $(call sources,kmod/*) $(call sources,kmod/gc/*)
shmgc-$(SHMGC_KUNIT) += $(call sources,tests/kunit)

ccflags-y := -I$(src) -I$(src)/kmod
CFLAGS_kmod/gc/util/trace.o := -I$(src)/kmod/gc/util
ccflags-y += -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'

# $(call have,NAME,WORD,HEADER) defines SHMGC_HAVE_NAME if the kernel's header has the word.
# Distributions keep the headers apart from the build tree, and srctree leads to them.
have = $(shell grep -qsw $(2) $(srctree)/include/linux/$(3) && echo -DSHMGC_HAVE_$(1))
ccflags-y += $(call have,VM_FLAGS_SET,vm_flags_set,mm.h)
ccflags-y += $(call have,NS_REF_READ,ns_ref_read,ns_common.h)
ccflags-y += $(call have,MEMCG_KMEM_ONLINE,memcg_kmem_online,memcontrol.h)
