// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace honor::cellular
{

/// TR 38.901's losses without line of sight hold up to here.
constexpr double RANGE_M = 5000;

enum class Environment
{
    RMA,
    UMA,
    UMI,
};

enum class LineOfSight
{
    MIXED,
    NEVER,
    ALWAYS,
};

struct Sector
{
    int site; ///< From 0. A site's sectors follow each other.
    double eastM;
    double northM;
    double heightM;
    double azimuthDeg; ///< Clockwise from north.
    double tiltDeg;    ///< Below the horizon.
    double subcarrierDbm;
};

struct CoverageSettings
{
    uint64_t seed;
    std::vector<Sector> sectors;
    Environment environment;
    LineOfSight lineOfSight;
    bool shadowing;
    double frequencyHz;
    double ueHeightM;
    double vehicleLossDb;
    double noiseDbm; ///< In one subcarrier.
};

/// The RSRP of each macro cell at each place, after TR 38.901. It does not change with time.
class Coverage
{
  public:
    explicit Coverage(const CoverageSettings& settings);
    ~Coverage();

    /// The cells within `rangeM`, ascending.
    std::vector<int> Near(double eastM, double northM, double rangeM) const;
    /// One value for each of `cells`.
    std::vector<float> RsrpDbm(double eastM, double northM, const std::vector<int>& cells) const;

    double NoiseDbm() const
    {
        return m_settings.noiseDbm;
    }

  private:
    struct Models;

    double LossDb(const Sector& sector, double eastM, double northM) const;
    double AntennaGainDb(const Sector& sector, double bearing, double depression) const;

    CoverageSettings m_settings;
    std::unique_ptr<Models> m_models;
};

} // namespace honor::cellular
