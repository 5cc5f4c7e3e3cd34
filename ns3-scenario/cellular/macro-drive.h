// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "channel.h"
#include "coverage.h"

#include <array>

namespace honor::cellular
{

/// A vehicle among macro cells, whose interference follows their load.
class MacroDrive : public Drive
{
  public:
    static constexpr Ms SAMPLE_MS = 40;

    /// `waypoints` are rows of time in s, and metres east and north.
    MacroDrive(std::shared_ptr<const Coverage> coverage, std::span<const double> waypoints);

    bool Sample(Ms now, std::span<const float> load, std::vector<Link>& links) override;

  private:
    using Point = std::array<double, 2>;

    Point PositionAt(Ms time);
    void BeginLeg(Ms now);

    std::shared_ptr<const Coverage> m_coverage;
    std::vector<double> m_waypoints;
    size_t m_waypoint = 0;

    std::vector<int> m_cells;
    std::optional<Point> m_cellsListedAt;

    // The coverage is read at both ends of a leg of a few metres, and interpolated between them.
    Ms m_legEnd = -1;
    Point m_endPosition{};
    std::vector<float> m_startDbm;
    std::vector<float> m_endDbm;
    std::vector<float> m_overNoise;
};

} // namespace honor::cellular
