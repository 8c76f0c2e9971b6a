#include "agent.h"

JNIEXPORT jlong JNICALL Java_StaleIds_idOfRun(JNIEnv *jni, jclass program, jclass type) {
    return (jlong) (*jni)->GetStaticMethodID(jni, type, "run", "()V");
}

JNIEXPORT jint JNICALL Java_StaleIds_errorFor(JNIEnv *jni, jclass program, jlong id) {
    return TRY(GetMethodName, (jmethodID) id, NULL, NULL, NULL);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    return start_agent(vm, (jvmtiCapabilities) {0}, (jvmtiEventCallbacks) {0});
}
