/* libze_loader: two tiles of a Max 1550, and an integrated GPU on a second driver. With OLD it
 * lacks the call for PCI addresses. */
#include "fakes/card.h"

#include <level_zero/zes_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LARGEST_MIB = 100
};

static const struct gpu {
    const char *name;
    uint64_t mib;
    uint32_t bus;
    bool is_integrated;
} gpus[] = {{"Intel(R) Data Center GPU Max 1550", 65536, 0x29, false},
            {"Intel(R) Data Center GPU Max 1550", 65536, 0x29, false},
            {"Intel(R) UHD Graphics", 12000, 0x00, true}};
static char drivers[2];

#define GPU(handle) ((const struct gpu *)(handle))

ze_result_t zeInit(ze_init_flags_t flags UNUSED)
{
    card_require(getenv("ZES_ENABLE_SYSMAN"), "Sysman was not enabled");
    return card_has_fault("none")     ? ZE_RESULT_ERROR_UNINITIALIZED
           : card_has_fault("broken") ? ZE_RESULT_ERROR_DEVICE_LOST
                                      : ZE_RESULT_SUCCESS;
}

ze_result_t zeDriverGet(uint32_t *pCount, ze_driver_handle_t *phDrivers)
{
    *pCount = 2;
    phDrivers[0] = (ze_driver_handle_t)&drivers[0];
    phDrivers[1] = (ze_driver_handle_t)&drivers[1];
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDriverGetExtensionProperties(ze_driver_handle_t hDriver, uint32_t *pCount,
                                           ze_driver_extension_properties_t *pExtensionProperties)
{
    *pCount = (char *)hDriver == drivers;
    snprintf(pExtensionProperties->name, sizeof pExtensionProperties->name,
             "ZE_extension_bfloat16_conversions");
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGet(ze_driver_handle_t hDriver, uint32_t *pCount, ze_device_handle_t *phDevices)
{
    const size_t first = (char *)hDriver == drivers ? 0 : 2;
    *pCount = first ? 1 : 2;
    for (size_t i = 0; i < *pCount; i++)
        phDevices[i] = (ze_device_handle_t)&gpus[first + i];
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetProperties(ze_device_handle_t hDevice,
                                  ze_device_properties_t *pDeviceProperties)
{
    card_require(pDeviceProperties->stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES &&
                     !pDeviceProperties->pNext,
                 "stype");
    *pDeviceProperties = (ze_device_properties_t){
        .flags = GPU(hDevice)->is_integrated ? ZE_DEVICE_PROPERTY_FLAG_INTEGRATED : 0U,
        .maxMemAllocSize = LARGEST_MIB * MIB,
        .numSlices = 4,
        .numSubslicesPerSlice = 14,
        .numEUsPerSubslice = 8};
    memset(pDeviceProperties->uuid.id, 0xe0 + (int)(GPU(hDevice) - gpus),
           sizeof pDeviceProperties->uuid.id);
    snprintf(pDeviceProperties->name, sizeof pDeviceProperties->name, "%s", GPU(hDevice)->name);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetMemoryProperties(ze_device_handle_t hDevice, uint32_t *pCount,
                                        ze_device_memory_properties_t *pMemProperties)
{
    card_require(pMemProperties[1].stype == ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES, "stype");
    *pCount = 2;
    pMemProperties[0].totalSize = pMemProperties[1].totalSize = GPU(hDevice)->mib * MIB / 2;
    return ZE_RESULT_SUCCESS;
}

#if !defined(OLD)
ze_result_t zeDevicePciGetPropertiesExt(ze_device_handle_t hDevice,
                                        ze_pci_ext_properties_t *pPciProperties)
{
    pPciProperties->address.bus = GPU(hDevice)->bus;
    return ZE_RESULT_SUCCESS;
}
#endif

ze_result_t zesDeviceEnumMemoryModules(zes_device_handle_t hDevice, uint32_t *pCount,
                                       zes_mem_handle_t *phMemory)
{
    *pCount = GPU(hDevice)->is_integrated ? 0 : 2;
    phMemory[0] = phMemory[1] = (zes_mem_handle_t)hDevice;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zesMemoryGetState(zes_mem_handle_t hMemory UNUSED, zes_mem_state_t *pState)
{
    pState->free = 30000 * MIB;
    return pState->stype == ZES_STRUCTURE_TYPE_MEM_STATE ? ZE_RESULT_SUCCESS
                                                         : ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

ze_result_t zesDeviceProcessesGetState(zes_device_handle_t hDevice UNUSED, uint32_t *pCount,
                                       zes_process_state_t *pProcesses)
{
    *pCount = card_other_process(&pProcesses->processId, &pProcesses->memSize);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeContextCreate(ze_driver_handle_t hDriver, const ze_context_desc_t *desc UNUSED,
                            ze_context_handle_t *phContext)
{
    card_open();
    *phContext = (ze_context_handle_t)hDriver;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeContextDestroy(ze_context_handle_t hContext UNUSED)
{
    card_close();
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListCreateImmediate(ze_context_handle_t hContext,
                                         ze_device_handle_t hDevice UNUSED,
                                         const ze_command_queue_desc_t *altdesc,
                                         ze_command_list_handle_t *phCommandList)
{
    card_require(altdesc->mode == ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS,
                 "nothing would wait for this list");
    *phCommandList = (ze_command_list_handle_t)hContext;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListDestroy(ze_command_list_handle_t hCommandList UNUSED)
{
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeMemAllocDevice(ze_context_handle_t hContext UNUSED,
                             const ze_device_mem_alloc_desc_t *device_desc UNUSED, size_t size,
                             size_t alignment UNUSED, ze_device_handle_t hDevice UNUSED,
                             void **pptr)
{
    if (size > LARGEST_MIB * MIB)
        return ZE_RESULT_ERROR_UNSUPPORTED_SIZE;
    *pptr = card_allocate(size);
    return *pptr ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
}

ze_result_t zeMemFree(ze_context_handle_t hContext UNUSED, void *ptr)
{
    card_free((uintptr_t)ptr);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListAppendMemoryFill(ze_command_list_handle_t hCommandList UNUSED, void *ptr,
                                          const void *pattern UNUSED, size_t pattern_size UNUSED,
                                          size_t size, ze_event_handle_t hSignalEvent UNUSED,
                                          uint32_t numWaitEvents UNUSED,
                                          ze_event_handle_t *phWaitEvents UNUSED)
{
    card_touch((uintptr_t)ptr, size);
    return ZE_RESULT_SUCCESS;
}

/* Only a whole piece is copied within the device. */
ze_result_t zeCommandListAppendMemoryCopy(ze_command_list_handle_t hCommandList UNUSED,
                                          void *dstptr, const void *srcptr, size_t size,
                                          ze_event_handle_t hSignalEvent UNUSED,
                                          uint32_t numWaitEvents UNUSED,
                                          ze_event_handle_t *phWaitEvents UNUSED)
{
    card_touch((uintptr_t)dstptr, size);
    if (size == LARGEST_MIB * MIB)
        card_copy((uintptr_t)dstptr, (uintptr_t)srcptr, size);
    card_wait();
    return ZE_RESULT_SUCCESS;
}
