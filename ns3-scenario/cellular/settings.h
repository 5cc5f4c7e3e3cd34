// SPDX-License-Identifier: GPL-2.0-only
// What honor_sim/rrc/settings.py explains and has checked.
#pragma once

#include <cstdint>
#include <optional>

namespace honor::cellular
{

using Ms = int64_t;

/// The state of a UE changes only at multiples of this.
constexpr Ms TICK_MS = 10;
constexpr Ms NEVER = INT64_MAX / 2;
constexpr int NO_CELL = -1;

struct A3
{
    float offsetDb;
    float hysteresisDb;
    Ms timeToTriggerMs;
    float filterK;
};

struct RrcSettings
{
    uint64_t seed;
    float noiseDb;

    Ms reportPeriodMs;
    int neighbours;
    float rsrpFilterK;
    float qualityFilterK;
    std::optional<A3> reportEvent; ///< It reads the reports' filter.
    Ms ricDelayMs;

    std::optional<A3> ranEvent;

    float qOutDb;
    float qInDb;
    float monitorWeight;
    int n310;
    int n311;
    Ms t310Ms;
    Ms preparationMs;
    Ms interruptionMs;
    Ms reestablishmentMs;

    double bandwidthHz;
    double demandBps;
    double backgroundLoad;
};

} // namespace honor::cellular
