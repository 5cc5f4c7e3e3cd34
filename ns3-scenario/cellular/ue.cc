// SPDX-License-Identifier: GPL-2.0-only
#include "ue.h"

#include "../src/draw.h"

#include <algorithm>

namespace honor::cellular
{
namespace
{

// The attenuated and truncated Shannon bound of TR 38.803 5.2.7, for the downlink.
constexpr double ATTENUATION = 0.6;
constexpr float LOWEST_SINR_DB = -10;
constexpr double HIGHEST_SHANNON = 9.9672; // At 30 dB.

double
Shannon(float sinrDb)
{
    return std::log2(1 + std::pow(10.0, sinrDb / 10.0));
}

} // namespace

Ue::Ue(int64_t id, std::unique_ptr<Drive> drive, const RrcSettings& settings, Ms now, Ms leaves)
    : leaves(leaves),
      m_id(id),
      m_settings(settings),
      m_drive(std::move(drive)),
      m_measurements(settings, Draw(Draw(2, settings.seed), id)),
      m_reportDue(now + Draw(3, id) % settings.reportPeriodMs) // UEs do not report in step.
{
}

void
Ue::Tick(Ms now, std::span<const float> load, Messages& out)
{
    if (m_drive->Sample(now, load, m_links))
    {
        m_measurements.Take(now, m_links, m_serving);
        m_measuredAnew = true;
        UpdateRates();
    }
    m_measurements.Smooth();
    Advance(now, out);
    if (ServedBy() != NO_CELL)
    {
        SendReports(now, out);
    }
}

void
Ue::Advance(Ms now, Messages& out)
{
    if (ServedBy() != NO_CELL)
    {
        m_monitor.Indicate(now, m_measurements.MonitoredDb(m_serving), m_settings);
        if (m_monitor.HasFailed(now))
        {
            return Fail(now, out);
        }
    }
    if (m_state == State::CONNECTED)
    {
        if (const int target = m_measurements.RanTarget(now, m_serving); target != NO_CELL)
        {
            Prepare(target, now, true);
        }
    }
    if (m_state == State::PREPARING && now >= m_stateEnds)
    {
        if (m_monitor.IsT310Running())
        {
            return Fail(now, out);
        }
        m_state = State::EXECUTING;
        m_stateEnds = now + m_settings.interruptionMs;
        m_interrupted = now;
    }
    if (m_state == State::EXECUTING && now >= m_stateEnds)
    {
        if (m_measurements.MonitoredDb(m_target) < m_settings.qOutDb)
        {
            return Fail(now, out);
        }
        return Connect(EventKind::HANDOVER, m_target, now, out);
    }
    if (IsIdle() || (m_state == State::FAILED && now >= m_stateEnds))
    {
        if (const int cell = m_measurements.Suitable(); cell != NO_CELL)
        {
            Connect(IsIdle() ? EventKind::ATTACH : EventKind::REESTABLISHMENT, cell, now, out);
        }
    }
}

bool
Ue::Command(int target, Ms arrival, Ms knownUpTo)
{
    if (m_state != State::CONNECTED || target == m_serving || m_connected > knownUpTo)
    {
        return false;
    }
    Prepare(target, arrival, false);
    return true;
}

void
Ue::Prepare(int target, Ms start, bool byRan)
{
    m_state = State::PREPARING;
    m_stateEnds = start + m_settings.preparationMs;
    m_target = target;
    m_byRan = byRan;
}

void
Ue::Connect(EventKind kind, int cell, Ms now, Messages& out)
{
    const Ms interruptionMs = std::max<Ms>(now - m_interrupted, 0);
    out.events.push_back({kind, m_id, now, m_serving, cell, m_byRan, interruptionMs});
    m_state = State::CONNECTED;
    m_serving = cell;
    m_target = NO_CELL;
    m_byRan = false;
    m_connected = now;
    m_interrupted = NEVER;
    m_monitor = {};
    m_measurements.Restart();
    UpdateRates();
}

void
Ue::Fail(Ms now, Messages& out)
{
    const auto kind = m_target == NO_CELL ? EventKind::LINK_FAILURE : EventKind::HANDOVER_FAILURE;
    out.events.push_back({kind, m_id, now, m_serving, m_target, m_byRan, 0});
    m_state = State::FAILED;
    m_stateEnds = now + m_settings.reestablishmentMs;
    m_target = NO_CELL;
    m_byRan = false;
    m_interrupted = std::min(m_interrupted, now);
}

void
Ue::Release(Ms now, Messages& out)
{
    if (!IsIdle())
    {
        const Ms lostMs = std::max<Ms>(now - m_interrupted, 0);
        out.events.push_back({EventKind::RELEASE, m_id, now, m_serving, NO_CELL, false, lostMs});
    }
}

void
Ue::SendReports(Ms now, Messages& out)
{
    // A report waits for a new measurement, so a slow trace does not pass for a quick one.
    if (now >= m_reportDue && m_measuredAnew)
    {
        Report& report = out.reports.emplace_back(
            Report{m_id, now, ReportKind::PERIODIC, m_measurements.Reported(m_serving, false)});
        if (m_sums.ticks > 0)
        {
            report.throughputMbps = m_sums.bps / m_sums.ticks / 1e6;
            report.rateShare = m_sums.bestShannon > 0 ? m_sums.shannon / m_sums.bestShannon : NAN;
        }
        m_sums = {};
        m_measuredAnew = false;
        m_reportDue = (now - m_reportDue < TICK_MS ? m_reportDue : now) + m_settings.reportPeriodMs;
    }
    if (m_measurements.EventDue(now, m_serving))
    {
        out.reports.push_back(
            {m_id, now, ReportKind::EVENT, m_measurements.Reported(m_serving, true)});
    }
}

void
Ue::UpdateRates()
{
    float bestDb = m_sinrDb = -INFINITY;
    for (const Link& link : m_links)
    {
        bestDb = std::max(bestDb, link.sinrDb);
        m_sinrDb = link.cell == m_serving ? link.sinrDb : m_sinrDb;
    }
    m_shannon = Shannon(m_sinrDb);
    m_bestShannon = Shannon(bestDb);
}

int
Ue::ServedBy() const
{
    return m_state == State::CONNECTED || m_state == State::PREPARING ? m_serving : NO_CELL;
}

double
Ue::PeakBps() const
{
    return m_sinrDb < LOWEST_SINR_DB
               ? 0
               : m_settings.bandwidthHz * ATTENUATION * std::min(m_shannon, HIGHEST_SHANNON);
}

void
Ue::Receive(double share)
{
    if (!IsIdle())
    {
        ++m_sums.ticks;
        m_sums.bps += share * PeakBps();
        m_sums.shannon += ServedBy() == NO_CELL ? 0 : m_shannon;
        m_sums.bestShannon += m_bestShannon;
    }
}

} // namespace honor::cellular
