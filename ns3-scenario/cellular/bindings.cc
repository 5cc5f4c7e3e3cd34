// SPDX-License-Identifier: GPL-2.0-only
#include "macro-drive.h"
#include "network.h"
#include "recorded-drive.h"

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/vector.h>

namespace nb = nanobind;
using namespace honor::cellular;

namespace
{

template <int COLUMNS>
using Rows = nb::ndarray<const double, nb::shape<-1, COLUMNS>, nb::c_contig, nb::device::cpu>;

nb::object
ToArray(std::vector<double>& values, size_t columns)
{
    values.reserve(1); // An empty array needs an address too.
    return nb::ndarray<nb::numpy, double>(values.data(), {values.size() / columns, columns})
        .cast(nb::rv_policy::copy);
}

nb::tuple
TakeArrived(Network& network)
{
    const Messages arrived = network.TakeArrived();
    std::vector<double> reports, cells;
    double row = 0;
    for (const auto& [vehicle, time, kind, links, mbps, share] : arrived.reports)
    {
        reports.insert(
            reports.end(),
            {double(vehicle), double(time), double(kind), double(links[0].cell), mbps, share});
        for (const auto& [cell, rsrpDbm, sinrDb, rsrqDb] : links)
        {
            cells.insert(cells.end(), {row, double(cell), rsrpDbm, sinrDb, rsrqDb});
        }
        ++row;
    }
    nb::list events;
    for (const auto& [kind, vehicle, time, source, target, byRan, lostMs] : arrived.events)
    {
        events.append(nb::make_tuple(int(kind), vehicle, time, source, target, byRan, lostMs));
    }
    return nb::make_tuple(ToArray(reports, 6), ToArray(cells, 5), events);
}

} // namespace

// Documented in honor_sim/_cellular.pyi. Calls keep the GIL, which guards ns-3's global state.
NB_MODULE(_cellular, module)
{
    nb::class_<A3>(module, "A3").def(nb::init<float, float, Ms, float>());

    nb::class_<RrcSettings>(module, "RrcSettings")
        .def(nb::init<>())
        .def_rw("seed", &RrcSettings::seed)
        .def_rw("noise_db", &RrcSettings::noiseDb)
        .def_rw("report_period_ms", &RrcSettings::reportPeriodMs)
        .def_rw("neighbours", &RrcSettings::neighbours)
        .def_rw("rsrp_filter_k", &RrcSettings::rsrpFilterK)
        .def_rw("quality_filter_k", &RrcSettings::qualityFilterK)
        .def_rw("report_event", &RrcSettings::reportEvent, nb::arg().none())
        .def_rw("ric_delay_ms", &RrcSettings::ricDelayMs)
        .def_rw("ran_event", &RrcSettings::ranEvent, nb::arg().none())
        .def_rw("q_out_db", &RrcSettings::qOutDb)
        .def_rw("q_in_db", &RrcSettings::qInDb)
        .def_rw("monitor_weight", &RrcSettings::monitorWeight)
        .def_rw("n310", &RrcSettings::n310)
        .def_rw("n311", &RrcSettings::n311)
        .def_rw("t310_ms", &RrcSettings::t310Ms)
        .def_rw("preparation_ms", &RrcSettings::preparationMs)
        .def_rw("interruption_ms", &RrcSettings::interruptionMs)
        .def_rw("reestablishment_ms", &RrcSettings::reestablishmentMs)
        .def_rw("bandwidth_hz", &RrcSettings::bandwidthHz)
        .def_rw("demand_bps", &RrcSettings::demandBps)
        .def_rw("background_load", &RrcSettings::backgroundLoad);

    nb::enum_<Environment>(module, "Environment")
        .value("rma", Environment::RMA)
        .value("uma", Environment::UMA)
        .value("umi", Environment::UMI);

    nb::enum_<LineOfSight>(module, "LineOfSight")
        .value("mixed", LineOfSight::MIXED)
        .value("never", LineOfSight::NEVER)
        .value("always", LineOfSight::ALWAYS);

    nb::class_<Sector>(module, "Sector")
        .def(nb::init<int, double, double, double, double, double, double>());

    nb::class_<CoverageSettings>(module, "CoverageSettings")
        .def(nb::init<>())
        .def_rw("seed", &CoverageSettings::seed)
        .def_rw("sectors", &CoverageSettings::sectors)
        .def_rw("environment", &CoverageSettings::environment)
        .def_rw("line_of_sight", &CoverageSettings::lineOfSight)
        .def_rw("shadowing", &CoverageSettings::shadowing)
        .def_rw("frequency_hz", &CoverageSettings::frequencyHz)
        .def_rw("ue_height_m", &CoverageSettings::ueHeightM)
        .def_rw("vehicle_loss_db", &CoverageSettings::vehicleLossDb)
        .def_rw("noise_dbm", &CoverageSettings::noiseDbm);

    nb::class_<Coverage>(module, "Coverage")
        .def(nb::init<const CoverageSettings&>())
        .def("rsrp_dbm", &Coverage::RsrpDbm);

    nb::class_<Network>(module, "Network")
        .def(nb::init<const RrcSettings&, int>())
        .def("add_macro_drive",
             [](Network& network,
                int64_t vehicle,
                Ms enters,
                Ms leaves,
                std::shared_ptr<Coverage> coverage,
                const Rows<3>& waypoints) {
                 const std::span rows(waypoints.data(), waypoints.size());
                 network.Enter(
                     vehicle, std::make_unique<MacroDrive>(coverage, rows), enters, leaves);
             })
        .def("add_recorded_drive",
             [](Network& network, int64_t vehicle, Ms enters, Ms leaves, const Rows<5>& samples) {
                 const std::span rows(samples.data(), samples.size());
                 network.Enter(vehicle, std::make_unique<RecordedDrive>(rows), enters, leaves);
             })
        .def("command", &Network::Command)
        .def("run", &Network::Run)
        .def("take_arrived", &TakeArrived)
        .def_ro("ignored_controls", &Network::ignoredControls)
        .def_ro("idle_ms", &Network::idleMs);

    // A run that is still open when Python exits is no fault worth a warning.
    nb::set_leak_warnings(false);
}
