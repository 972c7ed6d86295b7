#pragma once

// All of Runnel's C++ interface.
#include <runnel/algebra.hpp>
#include <runnel/bits.hpp>
#include <runnel/device.hpp>
#include <runnel/error.hpp>
#include <runnel/event.hpp>
#include <runnel/fft.hpp>
#include <runnel/image.hpp>
#include <runnel/kernel.hpp>
#include <runnel/mapping.hpp>
#include <runnel/measure.hpp>
#include <runnel/module.hpp>
#include <runnel/print.hpp>
#include <runnel/shader.hpp>
#include <runnel/sort.hpp>
#include <runnel/stream.hpp>
#include <runnel/tunable.hpp>
#include <runnel/tune.hpp>
#include <runnel/types.hpp>
