// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "link-monitor.h"
#include "measurements.h"
#include "messages.h"

#include <memory>

namespace honor::cellular
{

/**
 * One UE's connection, after TR 36.839 5.2.
 *
 *   IDLE -> CONNECTED -> PREPARING -> EXECUTING -> CONNECTED
 *
 * The link is lost when T310 expires, when the handover command is due while T310 runs, or when the
 * target is out of sync at the end of the execution. FAILED then leads back to CONNECTED.
 */
class Ue
{
  public:
    Ue(int64_t id, std::unique_ptr<Drive> drive, const RrcSettings& settings, Ms now, Ms leaves);

    void Tick(Ms now, std::span<const float> load, Messages& out);
    /// Starts a handover, unless one is under way or the cell has changed after `knownUpTo`.
    bool Command(int target, Ms arrival, Ms knownUpTo);
    void Release(Ms now, Messages& out);

    /// The cell that can send to it now, if any can.
    int ServedBy() const;
    /// What it would get with all of that cell's resources.
    double PeakBps() const;
    /// Counts one tick with this share of the cell's resources.
    void Receive(double share);

    bool IsIdle() const
    {
        return m_state == State::IDLE;
    }

    const Ms leaves;

  private:
    enum class State
    {
        IDLE,
        CONNECTED,
        PREPARING,
        EXECUTING,
        FAILED,
    };

    void Advance(Ms now, Messages& out);
    void Prepare(int target, Ms start, bool byRan);
    void Connect(EventKind kind, int cell, Ms now, Messages& out);
    void Fail(Ms now, Messages& out);
    void SendReports(Ms now, Messages& out);
    void UpdateRates();

    const int64_t m_id;
    const RrcSettings& m_settings;
    std::unique_ptr<Drive> m_drive;
    std::vector<Link> m_links;
    Measurements m_measurements;
    LinkMonitor m_monitor;

    State m_state = State::IDLE;
    Ms m_stateEnds = NEVER;
    int m_serving = NO_CELL;
    int m_target = NO_CELL;
    bool m_byRan = false;
    Ms m_connected = 0;
    Ms m_interrupted = NEVER;

    Ms m_reportDue;
    bool m_measuredAnew = false;

    float m_sinrDb = -INFINITY;
    double m_shannon = 0; ///< In bit/s/Hz, on the serving cell and on the best.
    double m_bestShannon = 0;

    struct
    {
        int ticks = 0;
        double bps = 0;
        double shannon = 0;
        double bestShannon = 0;
    } m_sums; ///< Since the last periodic report.
};

} // namespace honor::cellular
