// SPDX-License-Identifier: GPL-2.0
#include "gc/util/base.h"

#define CREATE_TRACE_POINTS
#include "gc/util/trace.h"
