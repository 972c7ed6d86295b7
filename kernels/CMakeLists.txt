runnel_add_layer(kernels . USES runnel_numbers TBB::tbb)
runnel_embed_kernel_sources(runnel_kernels library_source.cpp.in . *.br *.brh)
