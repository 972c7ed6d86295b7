#include "default.inc"
const runnel::Module module = runnel::compile_file(kernels_above);
const auto values = device.upload(std::vector<float>{1, 5, 3, 2});
const auto maxima = device.stream<float>({2});
