// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "../src/draw.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace honor::cellular
{

/**
 * A value of mean 0 and variance 1 at each point of the map. Two points d apart have the
 * correlation exp(-d / correlationM), as in TR 38.901 eq. 7.4-5. It is a sum of plane waves, so it
 * needs no grid, and every UE meets the same value at the same place.
 */
class GaussianField
{
  public:
    GaussianField(uint64_t key, double correlationM)
    {
        const auto uniform = [&key] { return ((key = Draw(key, 1)) >> 11) * 0x1p-53; };
        for (int i = 0; i < WAVES; ++i)
        {
            // The share of that correlation's spectrum above wave number k is 1/sqrt(1 + (k d)^2).
            const double above = std::max((i + 1 - uniform()) / WAVES, 1e-3);
            const double turnsPerM = std::sqrt(1 / (above * above) - 1) / correlationM / TURN;
            const double direction = TURN * uniform();
            m_east[i] = turnsPerM * std::cos(direction);
            m_north[i] = turnsPerM * std::sin(direction);
            m_phase[i] = uniform();
        }
    }

    /// Metres from the site: a float would lose the phase far from it.
    float At(float eastM, float northM) const
    {
        std::array<float, WAVES> waves;
        for (int i = 0; i < WAVES; ++i)
        {
            const float turns = std::abs(m_east[i] * eastM + m_north[i] * northM + m_phase[i]);
            const float x = 4 * std::abs(turns - float(int(turns)) - 0.5F) - 1;
            // sin(x pi / 2) to 1e-4, several times as fast as the library's.
            waves[i] = x * (1.5706268F - x * x * (0.6432292F - 0.0727102F * x * x));
        }
        float sum = 0;
        for (const float wave : waves)
        {
            sum += wave;
        }
        return sum * std::sqrt(2.0F / WAVES);
    }

  private:
    static constexpr int WAVES = 48;
    static constexpr double TURN = 2 * std::numbers::pi;

    std::array<float, WAVES> m_east;
    std::array<float, WAVES> m_north;
    std::array<float, WAVES> m_phase;
};

} // namespace honor::cellular
