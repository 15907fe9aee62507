#pragma once

#include "engine/base/input_file.h"
#include "engine/base/job.h"

#include <llama.h>

namespace quantscope {

/// Loads libllama the first time. Throws if it is missing, and says how to get it.
[[nodiscard]] void* findInLlama(const char* name);

/// Calls one of libllama's functions, which is not linked.
#define LLAMA_CALL(name, ...) reinterpret_cast<decltype(&(name))>(findInLlama(#name))(__VA_ARGS__)

/// For a split model, `path` is its first file.
[[nodiscard]] std::shared_ptr<llama_model> loadInLlama(const Path& path, bool isVocabularyAlone,
                                                       const Job& job);

} // namespace quantscope
