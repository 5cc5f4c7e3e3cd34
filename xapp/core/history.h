// What the policy `honor` knows of each link. `honor.policies.q_network` describes these arrays.
#pragma once

#include "reports.h"

namespace honor
{

/// The numbers that are remembered of each link. Those before `PEAK` are running means.
enum Remembered
{
    QUICK,
    FAST,
    MID,
    SLOW,
    QUICK_QUALITY,
    FAST_QUALITY,
    JITTER,
    SPREAD,
    PEAK,     // The highest that `SLOW` has been
    SPAN,     // The time that the means cover
    MEASURED, // The time of the last measurement
    SERVED,   // Since when it has served the UE
    LEFT,     // 1 if it is the cell that the UE last left
    LOSSY,    // For how long it has served below `LOSSY_DB`
    EVENTS,   // 1 if the UE has ever sent an event report
    NUMBERS
};

/// The time constants of the first four means, and that of `SPREAD`.
constexpr std::array<float, 5> CONSTANTS_S{0.1f, 0.25f, 0.8f, 2.5f, 10.0f};
/// Below this, even a lone link of an RSU loses 3% of its packets.
constexpr double LOSSY_DB = 6.0;
/// A link's first reports are too noisy to count for its peak.
constexpr double SETTLED_S = 0.45;
/// Slower reports, and event reports alone, read as this period.
constexpr double SLOWEST_S = 2.0;

struct Heard
{
    explicit Heard(nb::handle heard);

    Array<const double, 2> levelDb;
    Index count;
    Index width;
    Array<const double, 2> qualityDb;
    Array<const double, 2> ageS;
    Array<const Index> serving;
    Array<const bool> event;
};

/// The rows that are asked for, or for `None` all.
std::vector<Index> RowsOf(nb::handle given, Index count);

struct Links : Heard
{
    explicit Links(nb::handle links);

    const double* State(Index row, Index column) const
    {
        return &state(row, column);
    }

    Array<const double, 3> state;
    double nowS;
    Array<const Index, 2> cell;
    Array<const Index, 2> others;
    Array<const int64_t> capacity;
    Array<const double> periodS;
    Array<const bool> qualityIsRsrq;
};

} // namespace honor
