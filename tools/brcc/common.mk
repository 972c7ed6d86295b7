# Runnel's rules for BrookGPU makefiles, which set a few variables and then include this file.
#
#   FILES            The sources, without their endings (.br, .bri, .cpp or .c)
#   EXECUTABLE, STATIC_LIBRARY or SHARED_LIBRARY   What to build, in $(BINDIR)
#   LIBRARIES        What to link, usually $(RUNTIME_LIBS)
#   BRCCFLAGS, CFLAGS, LDFLAGS, EXTRAINCLUDEDIR, SUBDIRS, RELEASE, VERBOSE
#
# Targets: all, run (with args=...), regression (against NAME.gold) and clean.

runnel_root := $(abspath $(dir $(lastword $(MAKEFILE_LIST))))

ROOTDIR ?= .
OBJDIR := built
# A makefile whose ROOTDIR is pointed at this tree must not build into it.
BINDIR := $(if $(filter $(runnel_root),$(abspath $(ROOTDIR))),.,$(ROOTDIR))/bin
BRCC := $(runnel_root)/bin/brcc
RUNTIME_LIBS := brook pthread
C_INCLUDE_FLAG := -I
OBJSUFFIX := .o

compile = $(CXX) -std=gnu++14 -fpermissive -fno-strict-aliasing -Wno-narrowing -Wno-write-strings -fsigned-char -fPIC \
  $(if $(RELEASE),-O2,-g) -I. -I$(OBJDIR) -I$(runnel_root)/include $(addprefix -I,$(EXTRAINCLUDEDIR)) \
  $(CFLAGS) -MMD -MP -x c++ -c -o $@ $<
translate = $(BRCC) $(BRCCFLAGS) $(filter -D%,$(CFLAGS)) -o $(OBJDIR)/$*

OBJS := $(FILES:%=$(OBJDIR)/%.o)
headers := $(patsubst %,$(OBJDIR)/%.hpp,$(basename $(wildcard *.brh *.brhi)))
BINARY_NAME := $(strip $(EXECUTABLE)$(STATIC_LIBRARY)$(SHARED_LIBRARY))
BINARY := $(strip $(EXECUTABLE) $(STATIC_LIBRARY:%=lib%.a) $(SHARED_LIBRARY:%=lib%.so))

.PHONY: all release run regression clean $(SUBDIRS)
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
.SUFFIXES:
$(if $(VERBOSE),,.SILENT):

all: $(SUBDIRS) $(BINARY:%=$(BINDIR)/%)

release:
	$(MAKE) RELEASE=1

$(SUBDIRS):
	$(MAKE) -C $@

$(BINDIR)/$(BINARY): $(ADDITIONAL_DEPENDANCIES) $(OBJS)
	mkdir -p $(@D)
ifdef STATIC_LIBRARY
	$(AR) rcs $@ $(OBJS)
else
	$(CXX) $(if $(SHARED_LIBRARY),-shared) -o $@ $(OBJS) $(LDFLAGS) -L$(runnel_root)/lib -L$(BINDIR) \
	  $(addprefix -l,$(LIBRARIES))
endif

$(OBJDIR):
	mkdir -p $@

$(OBJDIR)/%.o: %.cpp | $(OBJDIR) $(headers)
	$(compile)

$(OBJDIR)/%.o: %.c | $(OBJDIR) $(headers)
	$(compile)

$(OBJDIR)/%.o: $(OBJDIR)/%.cpp | $(headers)
	$(compile)

$(OBJDIR)/%.cpp: %.br | $(OBJDIR)
	$(translate) --depfile $@.d $<

$(OBJDIR)/%.hpp: %.brh | $(OBJDIR)
	$(translate) --depfile $@.d $<

$(OBJDIR)/%.cpp: %.bri | $(OBJDIR)
	cpp -MMD -MP -MT $@ -MF $@.d $< -o $(OBJDIR)/$*.br
	$(translate) $(OBJDIR)/$*.br

$(OBJDIR)/%.hpp: %.brhi | $(OBJDIR)
	cpp -MMD -MP -MT $@ -MF $@.d $< -o $(OBJDIR)/$*.brh
	$(translate) $(OBJDIR)/$*.brh

run: all
	$(BINDIR)/$(BINARY) $(args)

regression: all $(BINARY_NAME).gold
	$(BINDIR)/$(BINARY) > $(BINARY_NAME).output
	diff -w $(BINARY_NAME).output $(BINARY_NAME).gold
	rm $(BINARY_NAME).output
	echo "$(BINARY_NAME) passed"

clean:
	for folder in $(SUBDIRS); do $(MAKE) -C $$folder clean || exit; done
	rm -rf $(OBJDIR) $(BINARY:%=$(BINDIR)/%)

-include $(wildcard $(OBJDIR)/*.d)
