// SPDX-License-Identifier: GPL-2.0-only
//
// Counts the handovers of ns-3's own LTE stack, with its RRC, X2 and A3RsrpHandoverAlgorithm.
//
//   handovers GAINS HYSTERESIS_DB TIME_TO_TRIGGER_MS
//
// GAINS is text: the numbers of cells, UEs and samples, the ms between samples, and then each
// path's gain in dB, by UE, sample and cell.
#include <ns3/core-module.h>
#include <ns3/internet-module.h>
#include <ns3/lte-module.h>
#include <ns3/mobility-module.h>
#include <ns3/propagation-loss-model.h>

#include <fstream>
#include <iostream>

using namespace ns3;

namespace
{

struct
{
    size_t cells, ues, samples, stepMs;
    std::vector<double> db;

    double At(size_t ue, size_t cell) const
    {
        const size_t sample = std::min<size_t>(Now().GetMilliSeconds() / stepMs, samples - 1);
        return db[(ue * samples + sample) * cells + cell];
    }
} g_gains;

/// A node's x is its index, and its y says whether it is a UE.
class TableLoss : public PropagationLossModel
{
  public:
    static TypeId GetTypeId()
    {
        static TypeId id =
            TypeId("TableLoss").SetParent<PropagationLossModel>().AddConstructor<TableLoss>();
        return id;
    }

  private:
    double DoCalcRxPower(double dbm, Ptr<MobilityModel> a, Ptr<MobilityModel> b) const override
    {
        const Vector from = a->GetPosition(), to = b->GetPosition();
        if (from.y == to.y)
        {
            return -1000;
        }
        return dbm + (from.y ? g_gains.At(from.x, to.x) : g_gains.At(to.x, from.x));
    }

    int64_t DoAssignStreams(int64_t) override
    {
        return 0;
    }
};

NodeContainer
Row(size_t count, double y)
{
    NodeContainer nodes(count);
    for (size_t i = 0; i < count; ++i)
    {
        auto place = CreateObject<ConstantPositionMobilityModel>();
        place->SetPosition({double(i), y, 0});
        nodes.Get(i)->AggregateObject(place);
    }
    return nodes;
}

int g_tried = 0;
int g_succeeded = 0;

} // namespace

int
main(int argc, char* argv[])
{
    NS_ABORT_MSG_IF(argc != 4, "usage: handovers GAINS HYSTERESIS_DB TIME_TO_TRIGGER_MS");
    std::ifstream file(argv[1]);
    file >> g_gains.cells >> g_gains.ues >> g_gains.samples >> g_gains.stepMs;
    g_gains.db.resize(g_gains.cells * g_gains.ues * g_gains.samples);
    for (double& db : g_gains.db)
    {
        file >> db;
    }
    NS_ABORT_MSG_IF(!file, "the table of gains is cut short");

    // The uplink is not what is compared, so it must not limit.
    Config::SetDefault("ns3::LteUePhy::EnableUplinkPowerControl", BooleanValue(false));
    Config::SetDefault("ns3::LteUePhy::TxPower", DoubleValue(23));
    Config::SetDefault("ns3::LteEnbPhy::TxPower", DoubleValue(46));
    // Its links would fail by other rules than ours, and a failure is no handover.
    Config::SetDefault("ns3::LteUePhy::EnableRlfDetection", BooleanValue(false));
    Config::SetDefault("ns3::LteSpectrumPhy::CtrlErrorModelEnabled", BooleanValue(false));
    Config::SetDefault("ns3::LteSpectrumPhy::DataErrorModelEnabled", BooleanValue(false));

    auto lte = CreateObject<LteHelper>();
    auto core = CreateObject<PointToPointEpcHelper>();
    lte->SetEpcHelper(core);
    lte->SetPathlossModelType(TableLoss::GetTypeId());
    lte->SetSchedulerType("ns3::RrFfMacScheduler");
    lte->SetEnbDeviceAttribute("DlBandwidth", UintegerValue(6));
    lte->SetEnbDeviceAttribute("UlBandwidth", UintegerValue(6));
    lte->SetHandoverAlgorithmType("ns3::A3RsrpHandoverAlgorithm");
    lte->SetHandoverAlgorithmAttribute("Hysteresis", DoubleValue(std::stod(argv[2])));
    lte->SetHandoverAlgorithmAttribute("TimeToTrigger",
                                       TimeValue(MilliSeconds(std::stoi(argv[3]))));

    const NodeContainer enbs = Row(g_gains.cells, 0), ues = Row(g_gains.ues, 1);
    const NetDeviceContainer enbDevices = lte->InstallEnbDevice(enbs);
    const NetDeviceContainer ueDevices = lte->InstallUeDevice(ues);
    InternetStackHelper().Install(ues);
    core->AssignUeIpv4Address(ueDevices);
    lte->AddX2Interface(enbs);
    for (size_t ue = 0; ue < g_gains.ues; ++ue)
    {
        size_t best = 0;
        for (size_t cell = 0; cell < g_gains.cells; ++cell)
        {
            best = g_gains.At(ue, cell) > g_gains.At(ue, best) ? cell : best;
        }
        lte->Attach(ueDevices.Get(ue), enbDevices.Get(best));
    }
    Config::ConnectWithoutContext(
        "/NodeList/*/DeviceList/*/LteUeRrc/HandoverStart",
        MakeCallback(+[](uint64_t, uint16_t, uint16_t, uint16_t) { ++g_tried; }));
    Config::ConnectWithoutContext(
        "/NodeList/*/DeviceList/*/LteUeRrc/HandoverEndOk",
        MakeCallback(+[](uint64_t, uint16_t, uint16_t) { ++g_succeeded; }));

    Simulator::Stop(MilliSeconds(g_gains.samples * g_gains.stepMs));
    Simulator::Run();
    Simulator::Destroy();
    std::cout << g_tried << " " << g_succeeded << "\n";
}
