runnel_add_layer(cpu . USES runnel_backend TBB::tbb)
