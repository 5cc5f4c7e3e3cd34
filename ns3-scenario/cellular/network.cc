// SPDX-License-Identifier: GPL-2.0-only
#include "network.h"

#include <algorithm>
#include <stdexcept>
#include <tuple>

namespace honor::cellular
{
namespace
{

template <typename Message>
std::vector<Message>
TakeUpTo(Ms time, std::vector<Message>& messages)
{
    const auto end = std::ranges::upper_bound(messages, time, {}, &Message::time);
    std::vector<Message> taken(std::move_iterator(messages.begin()), std::move_iterator(end));
    messages.erase(messages.begin(), end);
    return taken;
}

} // namespace

Network::Network(const RrcSettings& settings, int cells)
    : m_settings(settings),
      m_load(cells, settings.backgroundLoad)
{
}

void
Network::Enter(int64_t vehicle, std::unique_ptr<Drive> drive, Ms enters, Ms leaves)
{
    m_entering.emplace(enters, Entry{vehicle, std::move(drive), leaves});
}

void
Network::Command(int64_t vehicle, int target)
{
    if (target < 0 || target >= std::ssize(m_load))
    {
        throw std::out_of_range("no such cell");
    }
    m_controls.push_back({m_now, vehicle, target});
}

Ms
Network::Run(Ms end)
{
    const auto stop = [&] {
        return m_eventArrivals.empty() ? end : std::min(end, m_eventArrivals.front());
    };
    for (; m_nextTick <= stop(); m_nextTick += TICK_MS)
    {
        Tick(m_nextTick);
    }
    m_now = stop();
    std::erase(m_eventArrivals, m_now);
    return m_now;
}

Messages
Network::TakeArrived()
{
    const Ms sent = m_now - m_settings.ricDelayMs;
    Messages arrived{TakeUpTo(sent, m_underWay.reports), TakeUpTo(sent, m_underWay.events)};
    std::ranges::stable_sort(arrived.reports, {}, &Report::vehicle);
    return arrived;
}

void
Network::Tick(Ms now)
{
    const Ms delayMs = m_settings.ricDelayMs;
    for (auto ue = m_ues.begin(); ue != m_ues.end();)
    {
        if (ue->second.leaves > now)
        {
            ++ue;
            continue;
        }
        ue->second.Release(now, m_underWay);
        ue = m_ues.erase(ue);
    }
    while (!m_entering.empty() && m_entering.begin()->first <= now)
    {
        auto [id, drive, leaves] = std::move(m_entering.extract(m_entering.begin()).mapped());
        m_ues.try_emplace(id, id, std::move(drive), m_settings, now, leaves);
    }
    for (; !m_controls.empty() && m_controls.front().sent + delayMs <= now; m_controls.pop_front())
    {
        const auto [sent, vehicle, target] = m_controls.front();
        const auto ue = m_ues.find(vehicle);
        ignoredControls +=
            ue == m_ues.end() || !ue->second.Command(target, sent + delayMs, sent - delayMs);
    }
    const size_t earlier = m_underWay.reports.size();
    for (auto& [id, ue] : m_ues)
    {
        ue.Tick(now, m_load, m_underWay);
        idleMs += ue.IsIdle() * TICK_MS;
    }
    if (std::ranges::count(
            std::span(m_underWay.reports).subspan(earlier), ReportKind::EVENT, &Report::kind))
    {
        m_eventArrivals.push_back(now + delayMs);
    }
    ShareResources();
}

/// A cell's UEs get equal shares, and what one does not need goes to the others.
void
Network::ShareResources()
{
    std::vector<std::tuple<int, double, int64_t, Ue*>> needs; // Cell, share needed, id.
    for (auto& [id, ue] : m_ues)
    {
        if (ue.ServedBy() != NO_CELL && ue.PeakBps() > 0)
        {
            needs.emplace_back(ue.ServedBy(), m_settings.demandBps / ue.PeakBps(), id, &ue);
        }
        else
        {
            ue.Receive(0);
        }
    }
    std::ranges::sort(needs);
    for (const int cell : m_busyCells)
    {
        m_load[cell] = m_settings.backgroundLoad;
    }
    m_busyCells.clear();
    for (auto need = needs.begin(); need != needs.end();)
    {
        const int cell = m_busyCells.emplace_back(std::get<0>(*need));
        const auto end =
            std::find_if(need, needs.end(), [&](auto& next) { return std::get<0>(next) != cell; });
        double free = 1 - m_settings.backgroundLoad;
        for (; need != end; ++need)
        {
            const double share = std::min(std::get<1>(*need), free / (end - need));
            std::get<3>(*need)->Receive(share);
            free -= share;
        }
        m_load[cell] = 1 - free;
    }
}

} // namespace honor::cellular
