BRCC     = $(BROOKROOT)/bin/brcc -p ps20 -p cpu
CXXFLAGS = -O2 -I$(BROOKROOT)/include

expose: main.cpp built/tone.hpp libtone.a
	g++ $(CXXFLAGS) -o $@ main.cpp libtone.a -L$(BROOKROOT)/lib -lbrook

libtone.a: built/tone.o built/measure.o
	ar rcs $@ $^

built/%.o: built/%.cpp built/tone.hpp
	g++ $(CXXFLAGS) -c -o $@ $<

built/%.cpp: %.br | built
	$(BRCC) -o built/$* $<

built/%.hpp: %.brh | built
	$(BRCC) -o built/$* $<

built:
	mkdir built
