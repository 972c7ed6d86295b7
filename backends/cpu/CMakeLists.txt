runnel_add_sources(runnel_objects .)
