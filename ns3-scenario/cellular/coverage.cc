// SPDX-License-Identifier: GPL-2.0-only
#include "coverage.h"

#include "gaussian-field.h"

#include <ns3/boolean.h>
#include <ns3/constant-position-mobility-model.h>
#include <ns3/three-gpp-antenna-model.h>
#include <ns3/three-gpp-propagation-loss-model.h>

namespace honor::cellular
{
namespace
{

using namespace ns3;
using std::numbers::pi;

constexpr double LIGHT_M_PER_S = 299'792'458;
constexpr double NEAREST_M = 10; // TR 38.901 Table 7.4.1-1 starts here.
constexpr int COLUMN_ELEMENTS = 8;
constexpr double NULL_DEPTH = 0.01; // Scattering fills the column's nulls.

/// TR 38.901 Tables 7.4.1-1, 7.5-6 and 7.6.3.1-2, by Environment.
constexpr struct
{
    double clearDb, blockedDb, clearM, blockedM, sightM;
} SHADOWING[] = {{4, 8, 37, 120, 60}, {4, 6, 37, 50, 50}, {4, 7.82, 10, 13, 50}};

/// TR 38.901 Table 7.4.2-1, for a UE below 13 m.
double
SightProbability(Environment environment, double distanceM)
{
    if (environment == Environment::RMA)
    {
        return std::exp(-(distanceM - 10) / 1000);
    }
    const double near = std::min(18 / distanceM, 1.0);
    return near + std::exp(-distanceM / (environment == Environment::UMA ? 63 : 36)) * (1 - near);
}

/// Tukey's lambda approximation, which ends at 4.91 where the true one is infinite.
double
NormalQuantile(float p)
{
    return 4.91 * (std::pow(p, 0.14F) - std::pow(1 - p, 0.14F));
}

/// ns-3's own condition models draw anew for each link, whatever its neighbours on the road see.
class FixedCondition : public ChannelConditionModel
{
  public:
    explicit FixedCondition(ChannelCondition::LosConditionValue value)
        : m_condition(CreateObject<ChannelCondition>(value))
    {
    }

    Ptr<ChannelCondition> GetChannelCondition(Ptr<const MobilityModel>,
                                              Ptr<const MobilityModel>) const override
    {
        return m_condition;
    }

    int64_t AssignStreams(int64_t) override
    {
        return 0;
    }

  private:
    Ptr<ChannelCondition> m_condition;
};

Ptr<ThreeGppPropagationLossModel>
PathLoss(const CoverageSettings& settings, ChannelCondition::LosConditionValue condition)
{
    Ptr<ThreeGppPropagationLossModel> model;
    switch (settings.environment)
    {
    case Environment::RMA:
        model = CreateObject<ThreeGppRmaPropagationLossModel>();
        break;
    case Environment::UMA:
        model = CreateObject<ThreeGppUmaPropagationLossModel>();
        break;
    case Environment::UMI:
        model = CreateObject<ThreeGppUmiStreetCanyonPropagationLossModel>();
    }
    model->SetFrequency(settings.frequencyHz);
    model->SetAttribute("ShadowingEnabled", BooleanValue(false));
    model->SetChannelConditionModel(CreateObject<FixedCondition>(condition));
    return model;
}

} // namespace

struct Coverage::Models
{
    struct Site
    {
        const Sector& first;
        GaussianField sight, clear, blocked;
    };

    Ptr<ThreeGppPropagationLossModel> clear, blocked;
    Ptr<AntennaModel> element = CreateObject<ThreeGppAntennaModel>();
    Ptr<MobilityModel> mast = CreateObject<ConstantPositionMobilityModel>();
    Ptr<MobilityModel> ue = CreateObject<ConstantPositionMobilityModel>();
    std::vector<Site> sites;
};

Coverage::Coverage(const CoverageSettings& settings)
    : m_settings(settings),
      m_models(std::make_unique<Models>())
{
    m_models->clear = PathLoss(settings, ChannelCondition::LOS);
    m_models->blocked = PathLoss(settings, ChannelCondition::NLOS);
    const auto& table = SHADOWING[int(settings.environment)];
    for (const Sector& sector : m_settings.sectors)
    {
        if (sector.site == std::ssize(m_models->sites))
        {
            const uint64_t key = Draw(Draw(1, settings.seed), sector.site);
            m_models->sites.push_back({sector,
                                       {Draw(key, 1), table.sightM},
                                       {Draw(key, 2), table.clearM},
                                       {Draw(key, 3), table.blockedM}});
        }
    }
}

Coverage::~Coverage() = default;

std::vector<int>
Coverage::Near(double eastM, double northM, double rangeM) const
{
    std::vector<int> cells;
    for (int cell = 0; cell < std::ssize(m_settings.sectors); ++cell)
    {
        const Sector& sector = m_settings.sectors[cell];
        if (std::hypot(eastM - sector.eastM, northM - sector.northM) <= rangeM)
        {
            cells.push_back(cell);
        }
    }
    return cells;
}

std::vector<float>
Coverage::RsrpDbm(double eastM, double northM, const std::vector<int>& cells) const
{
    std::vector<float> rsrpDbm;
    rsrpDbm.reserve(cells.size());
    const Sector* last = nullptr;
    double lossDb = 0, bearing = 0, depression = 0;
    for (const int cell : cells)
    {
        const Sector& sector = m_settings.sectors.at(cell);
        if (!last || last->eastM != sector.eastM || last->northM != sector.northM ||
            last->heightM != sector.heightM)
        {
            const double x = eastM - sector.eastM, y = northM - sector.northM;
            lossDb = LossDb(sector, eastM, northM) + m_settings.vehicleLossDb;
            bearing = std::atan2(x, y);
            depression = std::atan2(sector.heightM - m_settings.ueHeightM, std::hypot(x, y));
        }
        last = &sector;
        rsrpDbm.push_back(sector.subcarrierDbm + AntennaGainDb(sector, bearing, depression) -
                          lossDb);
    }
    return rsrpDbm;
}

double
Coverage::LossDb(const Sector& sector, double eastM, double northM) const
{
    const auto& [clear, blocked, element, mast, ue, sites] = *m_models;
    const auto& site = sites.at(sector.site);
    const auto& table = SHADOWING[int(m_settings.environment)];
    const float x = eastM - site.first.eastM, y = northM - site.first.northM;
    const double distanceM =
        std::max(std::hypot(eastM - sector.eastM, northM - sector.northM), NEAREST_M);
    mast->SetPosition({0, 0, sector.heightM});
    ue->SetPosition({distanceM, 0, m_settings.ueHeightM});

    const double wavelengthM = LIGHT_M_PER_S / m_settings.frequencyHz;
    double sight = m_settings.lineOfSight == LineOfSight::ALWAYS;
    if (m_settings.lineOfSight == LineOfSight::MIXED)
    {
        // The soft line of sight of TR 38.901 7.6.3.3.
        const double margin = site.sight.At(x, y) +
                              NormalQuantile(SightProbability(m_settings.environment, distanceM));
        sight = 0.5 + std::atan(std::sqrt(20 / wavelengthM) * margin) / pi;
    }
    double lossDb = 0;
    if (sight > 0)
    {
        const double breakpointM = 2 * pi * sector.heightM * m_settings.ueHeightM / wavelengthM;
        const bool far = m_settings.environment == Environment::RMA && distanceM > breakpointM;
        const double spreadDb = m_settings.shadowing * (far ? 6 : table.clearDb);
        lossDb += sight * (spreadDb * site.clear.At(x, y) - clear->CalcRxPower(0, mast, ue));
    }
    if (sight < 1)
    {
        const double spreadDb = m_settings.shadowing * table.blockedDb;
        lossDb +=
            (1 - sight) * (spreadDb * site.blocked.At(x, y) - blocked->CalcRxPower(0, mast, ue));
    }
    return lossDb;
}

/// A column of ns-3's elements, half a wavelength apart and tilted by phase (TR 38.901 7.3.1).
double
Coverage::AntennaGainDb(const Sector& sector, double bearing, double depression) const
{
    const Angles angles(bearing - sector.azimuthDeg * pi / 180, pi / 2 + depression);
    const float phase = pi / 2 *
                        (std::sin(float(depression)) - //
                         std::sin(float(sector.tiltDeg * pi / 180)));
    const float field = std::abs(phase) < 1e-6F ? 1
                                                : std::sin(COLUMN_ELEMENTS * phase) /
                                                      (COLUMN_ELEMENTS * std::sin(phase));
    const float column = COLUMN_ELEMENTS * std::max<float>(field * field, NULL_DEPTH);
    return m_models->element->GetGainDb(angles) + 10 * std::log10(column);
}

} // namespace honor::cellular
