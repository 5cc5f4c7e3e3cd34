// SPDX-License-Identifier: GPL-2.0-only
#include "measurements.h"

#include "../src/draw.h"

#include <algorithm>
#include <cmath>

namespace honor::cellular
{
namespace
{

// The lower edges of code 0 in TS 38.133 Tables 10.1.6.1-1, 10.1.16.1-1 and 10.1.11.1-1.
constexpr Link FLOOR{NO_CELL, -157, -23.5F, -43.5F};

float
LowerEdge(float value, float step, float lowest, float highest)
{
    return std::clamp(std::floor(value / step) * step, lowest, highest); // NaN stays NaN.
}

Link
InSteps(const Link& link)
{
    return {link.cell,
            LowerEdge(link.rsrpDbm, 1, FLOOR.rsrpDbm, -31),
            LowerEdge(link.sinrDb, 0.5F, FLOOR.sinrDb, 40),
            LowerEdge(link.rsrqDb, 0.5F, FLOOR.rsrqDb, 20)};
}

/// TS 38.331 5.5.3.2: a = 1 / 2^(k/4) at 200 ms, adapted so that the time constant stays.
float
FilterWeight(float k, Ms elapsedMs)
{
    return 1 - std::pow(1 - std::exp2(-k / 4), elapsedMs / 200.0F);
}

void
Filter(float& filtered, float weight, float measured)
{
    filtered = std::isnan(filtered) ? measured : filtered + weight * (measured - filtered);
}

/// The sum of four uniform draws: close to normal, and within 3.5 standard deviations.
float
Normal(uint64_t bits)
{
    const int sum = (bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48);
    return (sum - 2 * 0xffff) * (std::sqrt(3.0F) / 0x10000);
}

/// Keeps the time since which `holds` has been true, and says if that is long enough.
bool
HasHeld(bool holds, Ms& since, Ms now, const A3& event)
{
    since = holds ? std::min(since, now) : NEVER;
    return now - since >= event.timeToTriggerMs;
}

} // namespace

Measurements::Measurements(const RrcSettings& settings, uint64_t key)
    : m_settings(settings),
      m_key(key)
{
}

void
Measurements::Take(Ms now, const std::vector<Link>& links, int serving)
{
    const Ms elapsedMs = now - m_sampled;
    const float rsrpWeight = FilterWeight(m_settings.rsrpFilterK, elapsedMs);
    const float qualityWeight = FilterWeight(m_settings.qualityFilterK, elapsedMs);
    const float ranWeight = FilterWeight(m_settings.ranEvent.value_or(A3{}).filterK, elapsedMs);
    const uint64_t key = Draw(m_key, now); // So every policy meets the same errors.
    m_sampled = now;
    m_previous.swap(m_cells);
    m_cells.clear();
    auto known = m_previous.begin();
    const auto take = [&](const Link& link) {
        const float errorDb = m_settings.noiseDb * Normal(Draw(key, link.cell));
        while (known != m_previous.end() && known->filtered.cell < link.cell)
        {
            ++known;
        }
        const bool isNew = known == m_previous.end() || known->filtered.cell != link.cell;
        Cell& cell = m_cells.emplace_back(
            isNew ? Cell{{link.cell, NAN, NAN, NAN}, NAN, NAN, link.sinrDb} : *known);
        Filter(cell.filtered.rsrpDbm, rsrpWeight, link.rsrpDbm + errorDb);
        Filter(cell.filtered.sinrDb, qualityWeight, link.sinrDb + errorDb);
        Filter(cell.filtered.rsrqDb, qualityWeight, link.rsrqDb + errorDb);
        Filter(cell.ranDbm, ranWeight, link.rsrpDbm + errorDb);
        cell.trueSinrDb = link.sinrDb;
    };
    const auto after = std::ranges::lower_bound(links, serving, {}, &Link::cell);
    std::for_each(links.begin(), after, take);
    if (serving != NO_CELL && (after == links.end() || after->cell != serving))
    {
        take({serving, FLOOR.rsrpDbm, FLOOR.sinrDb, FLOOR.rsrqDb});
    }
    std::for_each(after, links.end(), take);
}

void
Measurements::Smooth()
{
    for (Cell& cell : m_cells)
    {
        cell.monitoredDb += m_settings.monitorWeight * (cell.trueSinrDb - cell.monitoredDb);
    }
}

void
Measurements::Restart()
{
    for (Cell& cell : m_cells)
    {
        cell.ranEntered = cell.eventCrossed = NEVER;
        cell.triggered = false;
    }
}

const Measurements::Cell*
Measurements::Find(int cell) const
{
    const auto found =
        std::ranges::lower_bound(m_cells, cell, {}, [](auto& c) { return c.filtered.cell; });
    return found != m_cells.end() && found->filtered.cell == cell ? &*found : nullptr;
}

float
Measurements::MonitoredDb(int cell) const
{
    const Cell* found = Find(cell);
    return found ? found->monitoredDb : -INFINITY;
}

int
Measurements::Suitable() const
{
    const Cell* best = nullptr;
    for (const Cell& cell : m_cells)
    {
        // Neither the reports' filter nor A3's has a say: a UE without a link has lost both.
        if (cell.monitoredDb > m_settings.qInDb && (!best || cell.monitoredDb > best->monitoredDb))
        {
            best = &cell;
        }
    }
    return best ? best->filtered.cell : NO_CELL;
}

int
Measurements::RanTarget(Ms now, int serving)
{
    if (!m_settings.ranEvent)
    {
        return NO_CELL;
    }
    const A3& event = *m_settings.ranEvent;
    const Cell* own = Find(serving);
    const float barDbm = own->ranDbm + event.offsetDb + event.hysteresisDb; // 5.5.4.4, A3-1
    const Cell* best = nullptr;
    for (Cell& cell : m_cells)
    {
        if (HasHeld(cell.ranDbm > barDbm && &cell != own, cell.ranEntered, now, event) &&
            (!best || cell.ranDbm > best->ranDbm))
        {
            best = &cell;
        }
    }
    return best ? best->filtered.cell : NO_CELL;
}

bool
Measurements::EventDue(Ms now, int serving)
{
    if (!m_settings.reportEvent)
    {
        return false;
    }
    const A3& event = *m_settings.reportEvent;
    const Cell* own = Find(serving);
    bool due = false;
    for (Cell& cell : m_cells)
    {
        const float overDb = cell.filtered.rsrpDbm - own->filtered.rsrpDbm - event.offsetDb;
        const bool crossed = (cell.triggered ? -overDb : overDb) > event.hysteresisDb; // A3-2, A3-1
        if (HasHeld(crossed && &cell != own, cell.eventCrossed, now, event))
        {
            cell.eventCrossed = NEVER;
            cell.triggered = !cell.triggered;
            due |= cell.triggered;
        }
    }
    return due;
}

std::vector<Link>
Measurements::Reported(int serving, bool onlyTriggered) const
{
    std::vector<Link> links{Find(serving)->filtered};
    for (const Cell& cell : m_cells)
    {
        if (cell.filtered.cell != serving && cell.filtered.rsrpDbm >= FLOOR.rsrpDbm + 1 &&
            (cell.triggered || !onlyTriggered))
        {
            links.push_back(cell.filtered);
        }
    }
    const size_t count = std::min<size_t>(links.size(), 1 + m_settings.neighbours);
    std::ranges::partial_sort(
        links.begin() + 1, links.begin() + count, links.end(), std::greater{}, &Link::rsrpDbm);
    links.resize(count);
    std::ranges::transform(links, links.begin(), InSteps);
    return links;
}

} // namespace honor::cellular
