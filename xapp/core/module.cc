// `honor._core`: the loops that every report passes through. `_core.pyi` describes each function.
#define HONOR_IMPORTS_NUMPY
#include "arrays.h"

namespace honor
{
void BindReports(nb::module_&);
void BindUes(nb::module_&);
void BindLatest(nb::module_&);
void BindMeter(nb::module_&);
void BindMemory(nb::module_&);
void BindA3(nb::module_&);
void BindHistory(nb::module_&);
void BindFeatures(nb::module_&);
void BindScoring(nb::module_&);
void BindAssignment(nb::module_&);
void BindMoves(nb::module_&);
void BindRmr(nb::module_&);
void BindE2ap(nb::module_&);
void BindKpm(nb::module_&);
void BindRrc(nb::module_&);
} // namespace honor

NB_MODULE(_core, module)
{
    if (PyArray_ImportNumPyAPI() < 0)
    {
        throw nb::python_error();
    }
    // A worker process may end while it still holds a policy.
    nb::set_leak_warnings(false);
    using namespace honor;
    for (const auto bind : {BindReports,
                            BindUes,
                            BindLatest,
                            BindMeter,
                            BindMemory,
                            BindA3,
                            BindHistory,
                            BindFeatures,
                            BindScoring,
                            BindAssignment,
                            BindMoves,
                            BindRmr,
                            BindE2ap,
                            BindKpm,
                            BindRrc})
    {
        bind(module);
    }
}
