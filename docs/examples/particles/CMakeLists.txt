find_package(glfw3 QUIET)
runnel_add_gl_example(particles)

# The counts are primes, on each side of where the sort takes wider digits.
set(brief --check --frames=4 --height=120)
runnel_add_program_test("example: particles are drawn in order, and none is lost"
                        COMMAND example_particles ${brief} --count=70001 --out=frames)
runnel_add_program_test("example: particles on OpenGL 3.3" GL 3.3
                        COMMAND example_particles ${brief} --count=10007 --out=frames-3.3)
runnel_add_window_test("example: particles in a GLFW window" example_particles ${brief} --count=10007)
