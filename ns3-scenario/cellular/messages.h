// SPDX-License-Identifier: GPL-2.0-only
// What the RAN tells the xApp. The enums are in the order of honor.reports and honor.events.
#pragma once

#include "channel.h"

#include <cmath>

namespace honor::cellular
{

enum class ReportKind
{
    PERIODIC = 0,
    EVENT = 2,
};

struct Report
{
    int64_t vehicle;
    Ms time;
    ReportKind kind;
    std::vector<Link> cells; ///< The serving cell first.
    double throughputMbps = NAN;
    double rateShare = NAN;
};

enum class EventKind
{
    ATTACH,
    HANDOVER,
    HANDOVER_FAILURE,
    LINK_FAILURE,
    REESTABLISHMENT,
    RELEASE,
};

struct Event
{
    EventKind kind;
    int64_t vehicle;
    Ms time;
    int source;
    int target;
    bool byRan;
    Ms interruptionMs;
};

/// The oldest first.
struct Messages
{
    std::vector<Report> reports;
    std::vector<Event> events;
};

} // namespace honor::cellular
