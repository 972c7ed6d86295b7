/* GNU ld script. The linker finds the library from this script's folder, and since the library has no
   soname, records that path in the program. So -lbrook alone gives a program that runs. */
INPUT(librunnel-brook.so)
