const std::map<std::string, std::string> assets = {
    {"shaders/fx/bloom.br", "#include \"noise.brh\"\nkernel void bloom(out float r<>) { r = TAPS * NOISE; }"},
    {"shaders/lib/noise.brh", "#define NOISE 0.5f"}};
