// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <cstdint>

namespace honor
{

/**
 * SplitMix64 as a counter-based generator. A draw depends on its key and counter alone, never on
 * the draws before it, so two policies that use a path at the same time meet the same channel.
 */
inline uint64_t
Draw(uint64_t key, uint64_t counter)
{
    uint64_t x = key + (counter + 1) * 0x9e3779b97f4a7c15;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
}

} // namespace honor
