#pragma once

// Brook+'s whole interface, with its names in the global namespace as its programs expect.

#include <brook/Device.h>
#include <brook/Stream.h>
#include <pthread.h>

#include <deque>
#include <iostream>
#include <map>
#include <string>
#include <vector>

using namespace brook;
