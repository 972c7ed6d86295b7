const runnel::Device device = runnel::Device::open();
