#pragma once

// Another name for BrookGPU's header.

#include <brook/brook.hpp>
