// A Vulkan loader that stands in front of the real one, and shows its first adapter as a discrete card.
//
// LOADER is the real one's path. OWN_MB is the budget of the card's memory, which as in some drivers nothing enforces.
// WINDOW_MB is the part that the host can map, past which allocations fail. With NVIDIA set, that is its vendor.
// At exit it says whether the card was opened, and the most of its memory that was in use.
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan_core.h>

enum { OWN, HOST, WINDOW, HEAPS };

struct Block {
    VkDeviceMemory memory;
    uint32_t heap;
    uint64_t bytes;
    struct Block *next;
};

static PFN_vkGetInstanceProcAddr loader;
static VkInstance instance;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct Block *blocks;
static uint64_t in_use[HEAPS], peak;
static int opened;

#define REAL(name) ((PFN_##name)loader(instance, #name))

static uint64_t budget_of(uint32_t heap) {
    const char *megabytes = heap == HOST ? NULL : getenv(heap == OWN ? "OWN_MB" : "WINDOW_MB");
    return (uint64_t)(megabytes ? atoi(megabytes) : 4096) << 20;
}

__attribute__((destructor)) static void report(void) {
    fprintf(stderr, "card opened=%d peak=%d\n", opened, (int)(peak >> 20));
}

static void mock_vkGetPhysicalDeviceProperties(VkPhysicalDevice card, VkPhysicalDeviceProperties *found) {
    REAL(vkGetPhysicalDeviceProperties)(card, found);
    found->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    found->vendorID = getenv("NVIDIA") ? 0x10de : found->vendorID;
    snprintf(found->deviceName, sizeof found->deviceName, "Card");
}

static void mock_vkGetPhysicalDeviceProperties2(VkPhysicalDevice card, VkPhysicalDeviceProperties2 *found) {
    REAL(vkGetPhysicalDeviceProperties2)(card, found);
    mock_vkGetPhysicalDeviceProperties(card, &found->properties);
}

static void mock_vkGetPhysicalDeviceMemoryProperties(VkPhysicalDevice card, VkPhysicalDeviceMemoryProperties *found) {
    memset(found, 0, sizeof *found);
    found->memoryHeapCount = found->memoryTypeCount = HEAPS;
    for (uint32_t heap = 0; heap < HEAPS; heap++) {
        VkMemoryPropertyFlags flags = heap == HOST ? VK_MEMORY_PROPERTY_HOST_CACHED_BIT : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
        if (heap != OWN) flags |= VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
        found->memoryTypes[heap] = (VkMemoryType){flags, heap};
        found->memoryHeaps[heap] = (VkMemoryHeap){4ull << 30, heap == HOST ? 0 : VK_MEMORY_HEAP_DEVICE_LOCAL_BIT};
    }
}

static void mock_vkGetPhysicalDeviceMemoryProperties2(VkPhysicalDevice card, VkPhysicalDeviceMemoryProperties2 *found) {
    mock_vkGetPhysicalDeviceMemoryProperties(card, &found->memoryProperties);
    VkPhysicalDeviceMemoryBudgetPropertiesEXT *budgets = found->pNext;
    for (uint32_t heap = 0; budgets && heap < HEAPS; heap++) {
        budgets->heapBudget[heap] = budget_of(heap);
        budgets->heapUsage[heap] = in_use[heap];
    }
}

// The budget's extension takes the place of one that firth has no use for.
static VkResult mock_vkEnumerateDeviceExtensionProperties(VkPhysicalDevice card, const char *layer, uint32_t *len,
                                                          VkExtensionProperties *list) {
    VkResult result = REAL(vkEnumerateDeviceExtensionProperties)(card, layer, len, list);
    for (uint32_t at = 0; list && at < *len; at++) {
        if (!strcmp(list[at].extensionName, "VK_KHR_variable_pointers")) {
            strcpy(list[at].extensionName, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME);
        }
    }
    return result;
}

static VkResult mock_vkCreateDevice(VkPhysicalDevice card, const VkDeviceCreateInfo *info,
                                    const VkAllocationCallbacks *callbacks, VkDevice *device) {
    opened++;
    const char *names[info->enabledExtensionCount + 1];
    for (uint32_t at = 0; at < info->enabledExtensionCount; at++) {
        const char *name = info->ppEnabledExtensionNames[at];
        names[at] = strcmp(name, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME) ? name : "VK_KHR_variable_pointers";
    }
    VkDeviceCreateInfo own = *info;
    own.ppEnabledExtensionNames = names;
    return REAL(vkCreateDevice)(card, &own, callbacks, device);
}

static void mock_vkGetBufferMemoryRequirements(VkDevice device, VkBuffer buffer, VkMemoryRequirements *needs) {
    REAL(vkGetBufferMemoryRequirements)(device, buffer, needs);
    needs->memoryTypeBits = 7;
}

static VkResult mock_vkAllocateMemory(VkDevice device, const VkMemoryAllocateInfo *info,
                                      const VkAllocationCallbacks *callbacks, VkDeviceMemory *memory) {
    uint32_t heap = info->memoryTypeIndex;
    VkMemoryAllocateInfo own = *info;
    own.memoryTypeIndex = 0;
    pthread_mutex_lock(&mutex);
    int is_full = heap == WINDOW && in_use[heap] + own.allocationSize > budget_of(heap);
    VkResult result = is_full ? VK_ERROR_OUT_OF_DEVICE_MEMORY : REAL(vkAllocateMemory)(device, &own, callbacks, memory);
    if (result == VK_SUCCESS) {
        struct Block *block = malloc(sizeof *block);
        *block = (struct Block){*memory, heap, own.allocationSize, blocks};
        blocks = block;
        in_use[heap] += own.allocationSize;
        if (in_use[OWN] > peak) peak = in_use[OWN];
    }
    pthread_mutex_unlock(&mutex);
    return result;
}

static void mock_vkFreeMemory(VkDevice device, VkDeviceMemory memory, const VkAllocationCallbacks *callbacks) {
    pthread_mutex_lock(&mutex);
    for (struct Block *block = blocks; block; block = block->next) {
        if (block->memory == memory) {
            in_use[block->heap] -= block->bytes;
            block->bytes = 0;
        }
    }
    REAL(vkFreeMemory)(device, memory, callbacks);
    pthread_mutex_unlock(&mutex);
}

static PFN_vkVoidFunction mocked(const char *name, PFN_vkVoidFunction real);

static PFN_vkVoidFunction mock_vkGetDeviceProcAddr(VkDevice device, const char *name) {
    return mocked(name, REAL(vkGetDeviceProcAddr)(device, name));
}

static PFN_vkVoidFunction mocked(const char *name, PFN_vkVoidFunction real) {
#define MOCK(own) \
    if (real && (!strcmp(name, #own) || !strcmp(name, #own "KHR"))) return (PFN_vkVoidFunction)mock_##own;
    MOCK(vkGetPhysicalDeviceProperties)
    MOCK(vkGetPhysicalDeviceProperties2)
    MOCK(vkGetPhysicalDeviceMemoryProperties)
    MOCK(vkGetPhysicalDeviceMemoryProperties2)
    MOCK(vkEnumerateDeviceExtensionProperties)
    MOCK(vkCreateDevice)
    MOCK(vkGetBufferMemoryRequirements)
    MOCK(vkAllocateMemory)
    MOCK(vkFreeMemory)
    MOCK(vkGetDeviceProcAddr)
    return real;
}

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance given, const char *name) {
    if (!loader) loader = dlsym(dlopen(getenv("LOADER"), RTLD_NOW | RTLD_DEEPBIND), "vkGetInstanceProcAddr");
    if (given) instance = given;
    return mocked(name, loader(given, name));
}
