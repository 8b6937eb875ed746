#include "cli/command_table.hpp"

#include <utility>

#include "cli/commands.hpp"

namespace scoria::cli {

std::vector<NamedCommand> all_commands() {
  std::vector<NamedCommand> commands;
  const auto add = [&](const char* name, const char* summary, std::unique_ptr<Command> command,
                       std::initializer_list<const char*> examples) {
    commands.push_back({name, summary, std::move(command), {examples.begin(), examples.end()}});
  };
  add("run", "Chat with a model, or answer one prompt", make_run_command(),
      {R"(scoria run HuggingFaceTB/SmolLM2-135M-Instruct "Why is the sky blue?")", "scoria run model.gguf",
       R"(scoria run model.gguf --system "Summarize." --temperature 0 < notes.txt)"});
  add("serve", "Serve models through OpenAI's and Anthropic's APIs", make_serve_command(),
      {"scoria serve model.gguf", "scoria serve model.gguf --host 0.0.0.0 --tls-cert cert.pem --tls-key key.pem"});
  add("pull", "Download a model", make_pull_command(),
      {"scoria pull HuggingFaceTB/SmolLM2-135M-Instruct", "scoria pull owner/repo-GGUF:Q4_K_M"});
  add("list", "List the downloaded models, and whether they fit", make_list_command(),
      {"scoria list", "scoria list --memory 8G"});
  add("rm", "Delete a downloaded model", make_rm_command(),
      {"scoria rm owner/repo-GGUF:Q4_K_M", "scoria rm owner/repo-GGUF --all"});
  add("quantize", "Write a 16-bit model as a smaller GGUF file", make_quantize_command(),
      {"scoria quantize ./checkpoint small.gguf --quant q8_0", "scoria quantize model-bf16.gguf small.gguf --size 5G"});
  add("cache", "List or delete the quantized weights that are kept", make_cache_command(),
      {"scoria cache", "scoria cache --clear Qwen3"});
  add("audit", "Read, check and replay the records of answers", make_audit_command(),
      {"scoria audit --last 3", "scoria audit --verify-chain",
       "scoria audit --check receipt.json model.gguf --answer answer.txt"});
  add("bench", "Measure the speed of prefill and decoding", make_bench_command(),
      {"scoria bench model.gguf --tune", "scoria bench model.gguf --prefill 512,4096 --sequences 1,8"});
  add("perplexity", "Measure how well a model predicts a text", make_perplexity_command(),
      {"scoria perplexity model.gguf book.txt --context 512",
       "scoria perplexity small.gguf book.txt --against model-bf16.gguf"});
  add("devices", "List the devices that can run a model", make_devices_command(), {"scoria devices --json"});
  add("selftest", "Check every kernel against an f64 reference", make_selftest_command(),
      {"scoria selftest", "scoria selftest attention --device 0"});
  add("inspect", "Show a model's metadata and tensors", make_inspect_command(),
      {"scoria inspect model.gguf", "scoria inspect model.gguf --fit --memory 8G --context 32768"});
  add("verify", "Hash a model, and check its publisher's signatures", make_verify_command(),
      {"scoria verify model.gguf --require-signed"});
  add("sign", "Write a signed manifest for a model", make_sign_command(),
      {R"(scoria sign model.gguf --publisher "Acme Labs")"});
  add("keys", "Show this device's key, and trust those of publishers", make_keys_command(),
      {"scoria keys export > acme.json", "scoria keys trust acme acme.json"});
  add("tokenize", "Turn standard input into token ids", make_tokenize_command(),
      {"scoria tokenize model.gguf --json < notes.txt"});
  add("prompt", "Render the chat request on standard input as the model sees it", make_prompt_command(),
      {R"(echo '{"messages": [{"role": "user", "content": "Hi"}]}' | scoria prompt model.gguf)"});
  add("completions", "Print the script with which a shell completes these commands", make_completions_command(),
      {R"x(eval "$(scoria completions bash)")x", "scoria completions fish > ~/.config/fish/completions/scoria.fish"});
  return commands;
}

}  // namespace scoria::cli
