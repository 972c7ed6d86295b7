#pragma once

#include <runnel/export.hpp>
#include <stdexcept>

namespace runnel {

/// The base of every exception that Runnel throws. `what()` names the cause.
class RUNNEL_EXPORT Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Kernel source is invalid. `what()` holds every diagnostic, rendered.
class RUNNEL_EXPORT CompileError : public Error {
 public:
  using Error::Error;
};

/// A call or an option was given something that it cannot take. No stream has changed.
class RUNNEL_EXPORT ArgumentError : public Error {
 public:
  using Error::Error;
};

/// Extents are invalid, out of range or do not fit each other. No stream has changed.
class RUNNEL_EXPORT ShapeError : public ArgumentError {
 public:
  using ArgumentError::ArgumentError;
};

/// A device cannot be opened, or lacks a feature or the room for what was asked.
class RUNNEL_EXPORT DeviceError : public Error {
 public:
  using Error::Error;
};

/// The driver has reset or lost the device, and all its streams with it. Open a new one.
class RUNNEL_EXPORT DeviceLostError : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// A recorded launch failed when it ran. Thrown by `finish()` and by reads of what depends on it.
class RUNNEL_EXPORT LaunchError : public Error {
 public:
  using Error::Error;
};

}  // namespace runnel
