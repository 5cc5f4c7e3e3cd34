// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "draw.h"

#include <array>
#include <cmath>
#include <cstdint>

namespace honor
{

inline double
FromDb(double db)
{
    return std::exp(db * (M_LN10 / 10));
}

/**
 * The gain of one path on top of ns-3's path loss and shadowing, for one channel renewal.
 *
 * It stands in for TR 38.901's cluster model under SVD beamforming on a 2x2 array, and is fitted
 * to that model's statistics. Distributions are tables of quantiles, so a sample costs no libm
 * call.
 */
class Fading
{
  public:
    static constexpr int BITS = 10;
    using Quantiles = std::array<float, 1 << BITS>;

    /// @param blockageDb mean of the loss behind a vehicle, 0 for none
    Fading(bool lineOfSight, double blockageDb, uint64_t draw);

    /// The part that holds until the next renewal.
    double SlowDb() const
    {
        return m_slowDb;
    }

    /// Fast fading and blockage, drawn afresh for each block and report as ns-3 does.
    float Fast(uint64_t draw) const
    {
        return Pick(*m_fast, draw) * Pick(*m_blockage, draw >> BITS);
    }

    /// The SINR that decides decoding. The higher the mean, the more the faded resource blocks
    /// count.
    float Effective(float meanSinr, uint64_t draw) const
    {
        const float worst = Pick(*m_selectivity, draw >> 2 * BITS);
        return meanSinr * (SELECTIVE_SINR + worst * meanSinr) / (SELECTIVE_SINR + meanSinr);
    }

  private:
    /// Where half of the selectivity shows.
    static constexpr float SELECTIVE_SINR = 10;

    static float Pick(const Quantiles& quantiles, uint64_t draw)
    {
        return quantiles[draw % quantiles.size()];
    }

    double m_slowDb;
    const Quantiles* m_fast;
    const Quantiles* m_blockage;
    const Quantiles* m_selectivity;
};

} // namespace honor
