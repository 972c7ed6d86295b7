// Ten kinds of whole program, each written the plain way with the documented API. They show whether
// Runnel's speed is general, so change Runnel to speed them up and leave them as they are.
#pragma once

#include "bench/race/workloads/binning.hpp"
#include "bench/race/workloads/cable.hpp"
#include "bench/race/workloads/cg.hpp"
#include "bench/race/workloads/grade.hpp"
#include "bench/race/workloads/harris.hpp"
#include "bench/race/workloads/heat.hpp"
#include "bench/race/workloads/lbm.hpp"
#include "bench/race/workloads/particles.hpp"
#include "bench/race/workloads/softmax.hpp"
#include "bench/race/workloads/warp.hpp"

namespace race {

inline constexpr Workload kWorkloads[] = {
    {"harris", harris::run},   {"heat", heat::run}, {"grade", grade::run}, {"particles", particles::run},
    {"softmax", softmax::run}, {"cg", cg::run},     {"cable", cable::run}, {"binning", binning::run},
    {"warp", warp::run},       {"lbm", lbm::run},
};

}  // namespace race
