#pragma once

#include "call.hpp"
#include "hub_repository.hpp"

namespace cli {

// The paths of a repository's files. It pins the commit that they are of.
std::vector<std::string> hub_files(HubRepository &repository, HttpSession &session);
// Likewise, but none unless the server lists them and some are GGUF.
std::vector<std::string> hub_files_if_gguf(HubRepository &repository, HttpSession &session);

// Gives the builder the headers of those that llama.cpp would fetch for the tag.
void add_hub_gguf(accelplan_model_builder *builder, const HubRepository &repository, HttpSession &session,
                  const std::vector<std::string> &files, const std::string &tag);

}  // namespace cli
