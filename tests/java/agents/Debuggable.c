#include "agent.h"

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    jvmtiCapabilities capabilities = {.can_access_local_variables = 1, .can_generate_exception_events = 1};
    return start_agent(vm, capabilities, (jvmtiEventCallbacks) {0});
}
