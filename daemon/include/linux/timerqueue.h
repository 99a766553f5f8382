/* SPDX-License-Identifier: GPL-2.0 */
/* Nodes in order of their times. */
#ifndef HOST_LINUX_TIMERQUEUE_H
#define HOST_LINUX_TIMERQUEUE_H

#include <linux/ktime.h>
#include <linux/rbtree.h>

struct timerqueue_node {
	struct rb_node node;
	ktime_t expires;
};

struct timerqueue_head {
	struct rb_root root;
};

static inline bool host_expires_sooner(struct rb_node *a, const struct rb_node *b)
{
	return rb_entry(a, struct timerqueue_node, node)->expires <
	       rb_entry(b, struct timerqueue_node, node)->expires;
}

#define timerqueue_init(timer) ((void)(timer))
#define timerqueue_init_head(head) ((head)->root = RB_ROOT)
#define timerqueue_add(head, timer) rb_add(&(timer)->node, &(head)->root, host_expires_sooner)
#define timerqueue_del(head, timer) rb_erase(&(timer)->node, &(head)->root)
#define timerqueue_getnext(head) \
	rb_entry_safe(rb_first(&(head)->root), struct timerqueue_node, node)

#endif /* HOST_LINUX_TIMERQUEUE_H */
