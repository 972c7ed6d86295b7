#pragma once

#include <brook/bridge.h>

namespace brook {
inline namespace plus {
enum BRerror {
  BR_NO_ERROR,
  BR_ERROR_DECLARATION,
  BR_ERROR_READ,
  BR_ERROR_WRITE,
  BR_ERROR_KERNEL,
  BR_ERROR_DOMAIN,
  BR_ERROR_ASSIGN,
  BR_ERROR_INVALID_PARAMATER,  ///< Brook+'s spelling.
  BR_ERROR_NOT_SUPPORTED,
  BR_ERROR_WARNING
};

}  // namespace plus
}  // namespace brook
