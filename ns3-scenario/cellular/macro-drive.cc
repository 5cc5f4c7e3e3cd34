// SPDX-License-Identifier: GPL-2.0-only
#include "macro-drive.h"

#include <algorithm>
#include <cmath>

namespace honor::cellular
{
namespace
{

constexpr Ms LEG_MS = 4 * MacroDrive::SAMPLE_MS;
constexpr double RELIST_M = 250;
constexpr float WEAKEST_DBM = -140;
constexpr float IDLE_LOAD = 0.05F; // A cell without traffic still sends its SSB and SIBs.
constexpr float SUBCARRIERS_PER_BLOCK = 12;
constexpr float DB_PER_NEPER = 4.3429448F;

} // namespace

MacroDrive::MacroDrive(std::shared_ptr<const Coverage> coverage, std::span<const double> waypoints)
    : m_coverage(std::move(coverage)),
      m_waypoints(waypoints.begin(), waypoints.end())
{
}

MacroDrive::Point
MacroDrive::PositionAt(Ms time)
{
    const double timeS = time / 1000.0;
    while (m_waypoint + 6 < m_waypoints.size() && m_waypoints[m_waypoint + 3] < timeS)
    {
        m_waypoint += 3;
    }
    const double* from = &m_waypoints.at(m_waypoint);
    const double* to = &m_waypoints.at(m_waypoint + 3);
    const double share = std::clamp((timeS - from[0]) / (to[0] - from[0]), 0.0, 1.0);
    return {std::lerp(from[1], to[1], share), std::lerp(from[2], to[2], share)};
}

void
MacroDrive::BeginLeg(Ms now)
{
    const auto [x, y] = m_cellsListedAt ? m_endPosition : PositionAt(now);
    if (!m_cellsListedAt ||
        std::hypot(x - (*m_cellsListedAt)[0], y - (*m_cellsListedAt)[1]) > RELIST_M)
    {
        m_cellsListedAt = {x, y};
        m_cells = m_coverage->Near(x, y, RANGE_M);
        m_endDbm = m_coverage->RsrpDbm(x, y, m_cells);
    }
    m_legEnd = now - now % SAMPLE_MS + LEG_MS;
    m_endPosition = PositionAt(m_legEnd);
    m_startDbm = std::move(m_endDbm);
    m_endDbm = m_coverage->RsrpDbm(m_endPosition[0], m_endPosition[1], m_cells);
}

bool
MacroDrive::Sample(Ms now, std::span<const float> load, std::vector<Link>& links)
{
    if (now % SAMPLE_MS != 0 && m_cellsListedAt)
    {
        return false;
    }
    if (now >= m_legEnd)
    {
        BeginLeg(now);
    }
    const float noiseDbm = m_coverage->NoiseDbm();
    const float share = 1 - float(m_legEnd - now) / LEG_MS;
    links.clear();
    m_overNoise.clear();
    double total = 1; // In units of the noise. A double, as a strong cell is taken out again.
    for (size_t i = 0; i < m_cells.size(); ++i)
    {
        const float rsrpDbm = m_startDbm[i] + share * (m_endDbm[i] - m_startDbm[i]);
        if (rsrpDbm >= WEAKEST_DBM)
        {
            links.push_back({m_cells[i], rsrpDbm, 0, 0});
            total += m_overNoise.emplace_back(std::max(load[m_cells[i]], IDLE_LOAD) *
                                              std::exp((rsrpDbm - noiseDbm) / DB_PER_NEPER));
        }
    }
    const float rssiDbm = noiseDbm + DB_PER_NEPER * std::log(float(SUBCARRIERS_PER_BLOCK * total));
    for (size_t i = 0; i < links.size(); ++i)
    {
        const float othersDbm = noiseDbm + DB_PER_NEPER * std::log(float(total - m_overNoise[i]));
        links[i].sinrDb = links[i].rsrpDbm - othersDbm;
        links[i].rsrqDb = links[i].rsrpDbm - rssiDbm; // TS 38.215 5.1.3, for one resource block
    }
    return true;
}

} // namespace honor::cellular
