// The safetensors format: 8 bytes that give the header's length, a JSON header, then row-major tensors end to end.
#pragma once

#include <dnavit/io/safetensors/reader.hpp>
#include <dnavit/io/safetensors/writer.hpp>
