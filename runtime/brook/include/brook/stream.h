#pragma once

// For programs written on Windows, where the case of a name does not count.

#include <brook/Stream.h>
