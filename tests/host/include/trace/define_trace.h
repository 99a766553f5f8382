/* SPDX-License-Identifier: MIT */
/* Tracepoints need no second pass here. */
