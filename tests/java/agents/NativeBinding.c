#include "agent.h"

JNIEXPORT jint JNICALL Java_NativeBinding_found(JNIEnv *jni, jclass program) {
    return 1;
}

JNIEXPORT jint JNICALL Java_NativeBinding_unwrapped(JNIEnv *jni, jclass program) {
    return 2;
}

JNIEXPORT jint JNICALL Java_NativeBinding_replaced(JNIEnv *jni, jclass program) {
    return 3;
}

static jint JNICALL four(JNIEnv *jni, jclass program) {
    return 4;
}

JNIEXPORT void JNICALL Java_NativeBinding_register(JNIEnv *jni, jclass program) {
    SAY("registered: %d", (*jni)->RegisterNatives(jni, program, &(JNINativeMethod) {"registered", "()I", four}, 1));
}

static void JNICALL bound(jvmtiEnv *env, JNIEnv *jni, jthread thread, jmethodID method, void *function, void **chosen) {
    if (function == four || function == Java_NativeBinding_found || function == Java_NativeBinding_replaced) {
        char *name;
        MUST(GetMethodName, method, &name, NULL, NULL);
        SAY("bound %s", name);
    }
    if (function == Java_NativeBinding_replaced) {
        *chosen = four;
    }
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    jvmtiCapabilities capabilities = {.can_set_native_method_prefix = 1, .can_generate_native_method_bind_events = 1};
    start_agent(vm, capabilities, (jvmtiEventCallbacks) {.NativeMethodBind = bound});
    MUST(SetNativeMethodPrefixes, 3, ((char *[]) {"one_", "unused_", "two_"}));
    return TRY(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_NATIVE_METHOD_BIND, NULL);
}
