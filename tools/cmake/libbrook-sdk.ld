/* GNU ld script. Brook+ makefiles give this folder by a relative path, which a program must not record.
   With -l it records the library's name alone, and finds it on the loader's path, as with the original. */
INPUT(-lrunnel-brook)
