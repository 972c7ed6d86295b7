#include "runtime/backend/settings.hpp"

#include <doctest/doctest.h>

#include <runnel/error.hpp>

#include "tests/support/environment.hpp"

using namespace runnel;
using test::ScopedVariable;

TEST_CASE("options are read in any letter case") {
  CHECK(parse_option<Backend>("Fragment") == Backend::kFragment);
  CHECK(parse_option<Api>("GLES") == Api::kGles);
  CHECK(parse_option<Storage>("2D\r") == Storage::k2d);
  CHECK(parse_option<Shaders>(to_string(Shaders::kSpirv)) == Shaders::kSpirv);
  CHECK(parse_option<Dialect>("Brook+") == Dialect::kBrookPlus);
}

TEST_CASE("an unknown value names the variable and lists the known ones") {
  const ScopedVariable backend("RUNNEL_BACKEND", "cuda");
  CHECK_THROWS_WITH_AS(
      static_cast<void>(resolve_settings({})),
      "RUNNEL_BACKEND: unknown backend 'cuda'; the known values are auto, fragment, compute, cpu",
      ArgumentError);
}

TEST_CASE("a field wins over its variable, and an empty variable is unset") {
  const ScopedVariable backend("RUNNEL_BACKEND", "cuda");
  const ScopedVariable packing("RUNNEL_PACKING", "0");
  const ScopedVariable fusion("RUNNEL_FUSION", "");
  const ScopedVariable limits("RUNNEL_LIMITS", "es31-min");
  const Settings settings = resolve_settings({.backend = Backend::kCpu, .limits = "none"});
  CHECK(settings.backend == Backend::kCpu);
  CHECK_FALSE(settings.packing);
  CHECK(settings.fusion);
  CHECK_FALSE(settings.limits.es31_minimum);
}

TEST_CASE("limits combine, and bad ones are refused") {
  const MimicLimits limits =
      resolve_settings({.limits = "ES31-min, Texture = 256,buffer=5000000000,Work=77"}).limits;
  CHECK(limits.es31_minimum);
  CHECK(limits.texture_side.value_or(0) == 256);
  CHECK(limits.buffer_bytes.value_or(0) == 5'000'000'000);
  CHECK(limits.submission_work.value_or(0) == 77);
  for (const char* bad :
       {"texture", "texture=0", "texture=12x", "texture=5000000000", "buffer=15", "work=0", "side=4"}) {
    CHECK_THROWS_WITH_AS(static_cast<void>(resolve_settings({.limits = bad})), doctest::Contains(bad),
                         ArgumentError);
  }
}

TEST_CASE("the cache lies under XDG_CACHE_HOME, or else under the home folder") {
  const ScopedVariable chosen("RUNNEL_CACHE_DIR", nullptr);
  const ScopedVariable home("HOME", "/home/a b");
  const ScopedVariable relative("XDG_CACHE_HOME", "caches");
  CHECK(resolve_settings({}).cache_dir == "/home/a b/.cache/runnel");
  const ScopedVariable absolute("XDG_CACHE_HOME", "/caches");
  CHECK(resolve_settings({}).cache_dir == "/caches/runnel");
}
