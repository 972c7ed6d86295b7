#pragma once

#include <exception>
#include <string>

namespace runnel::bridge {

/// Hands a message to the program's error handler, or prints it and exits with status 1.
void report_failure(const std::string& message);

/// Runs `call`. If it throws, reports that and, should the handler return, gives a zero value.
template <typename Call>
auto guarded(Call call) -> decltype(call()) {
  std::string message;
  try {
    return call();
  } catch (const std::exception& error) {
    message = error.what();
  }
  report_failure(message);  // Outside the catch block, so that a handler may longjmp.
  return decltype(call())();
}

}  // namespace runnel::bridge
