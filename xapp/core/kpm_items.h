// The UEs' items in a KPM indication message of format 3, in aligned PER.
#pragma once

#include "octets.h"
#include "reports.h"

namespace honor
{

/// With every member that `KpmItem` takes, each at its longest.
constexpr Index MAX_UE_ID_OCTETS = 34;

struct KpmColumn
{
    std::string_view name;
    /// Its label, or `NO_CELL`.
    Cell cell;
};

/// An item with one row of records, its names or its period, and a gNB UE id that has at most one
/// F1AP id, one E1AP id and a RAN UE id. Any other is `Unusual`.
struct KpmItem
{
    void Read(Octets& octets);

    std::string_view ueId;
    uint64_t amfUeNgapId;
    uint64_t guami;
    /// NaN is no value.
    std::vector<double> records;
    /// Empty if it names none.
    std::vector<KpmColumn> columns;
};

/// What follows a message's choice of format 3. A long one comes in fragments, joined in `joined`.
Octets KpmBody(std::string_view message, std::string& joined);

} // namespace honor
