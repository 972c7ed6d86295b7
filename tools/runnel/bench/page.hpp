#pragma once

// Defined by a source file that the build generates.

#include <string_view>

namespace runnel::tool {

extern const std::string_view kPageTemplate;  ///< page.html
extern const std::string_view kChartLibrary;  ///< The system's Chart.js, or empty.

}  // namespace runnel::tool
