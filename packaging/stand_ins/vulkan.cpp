// conda-forge's llama.cpp links 56 MB of shaders for Vulkan. This library stands in for them under
// their name, and offers no device.

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" void* ggml_backend_vk_reg()
{
    return nullptr;
}
