// weight_codec decode|encode TYPE: turns blocks into f32 values or back, from standard input to standard output.
// weight_codec list: prints each type's name, id, and the weights and bytes of a block.
#include <cstring>
#include <iostream>
#include <iterator>
#include <string>
#include <vector>

#include "quant/weight_type.hpp"

int main(int argc, char** argv) {
  if (argc == 2 && std::string_view(argv[1]) == "list") {
    for (const scoria::WeightType& type : scoria::weight_types()) {
      std::cout << type.name << ' ' << type.gguf_id << ' ' << type.block_weights << ' ' << type.block_bytes << '\n';
    }
    return 0;
  }
  if (argc != 3) return 2;
  const scoria::WeightType& type = scoria::weight_type(argv[2]);
  const std::string input(std::istreambuf_iterator<char>(std::cin), {});
  const auto print = [](const auto& items) {
    std::cout.write(reinterpret_cast<const char*>(items.data()), std::ssize(items) * sizeof items[0]);
  };

  if (std::string_view(argv[1]) == "decode") {
    std::vector<float> weights(input.size() / type.block_bytes * type.block_weights);
    type.decode(reinterpret_cast<const std::byte*>(input.data()), weights);
    print(weights);
  } else {
    if (type.encode == nullptr) return 2;
    std::vector<float> weights(input.size() / sizeof(float));
    std::memcpy(weights.data(), input.data(), weights.size() * sizeof(float));
    std::vector<std::byte> blocks(type.bytes(std::ssize(weights)));
    type.encode(weights, blocks.data());
    print(blocks);
  }
}
