#include "agent.h"

static int attached;

static void JNICALL dump(jvmtiEnv *env) {
    SAY("dump");
}

JNIEXPORT jint JNICALL Java_LateAgents_timesAttached(JNIEnv *jni, jclass program) {
    return attached;
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *options, void *reserved) {
    SAY("attached with '%s'", options ? options : "null");
    if (attached++ == 0) {
        start_agent(vm, (jvmtiCapabilities) {0}, (jvmtiEventCallbacks) {.DataDumpRequest = dump});
        MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_DATA_DUMP_REQUEST, NULL);
    }
    return options != NULL && strcmp(options, "fail") == 0 ? 7 : JNI_OK;
}
