// The one unit that compiles PCVR on the CPU for a program that defines DNAVIT_COMPILED, as dnavit::compiled does.
#include <dnavit/models/pcvr.hpp>

template class dnavit::Pcvr<dnavit::Cpu>;
