#include "agent.h"

static void JNICALL died(jvmtiEnv *env, JNIEnv *jni) {
    jclass loaders = (*jni)->FindClass(jni, "java/lang/ClassLoader");
    jmethodID get = (*jni)->GetStaticMethodID(jni, loaders, "getSystemClassLoader", "()Ljava/lang/ClassLoader;");
    jmethodID load = (*jni)->GetMethodID(jni, loaders, "loadClass", "(Ljava/lang/String;)Ljava/lang/Class;");
    jobject loader = (*jni)->CallStaticObjectMethod(jni, loaders, get);
    jclass program = (*jni)->CallObjectMethod(jni, loader, load, (*jni)->NewStringUTF(jni, "DeathByHalt"));
    (*jni)->CallStaticVoidMethod(jni, program, (*jni)->GetStaticMethodID(jni, program, "farewell", "()V"));
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    start_agent(vm, (jvmtiCapabilities) {0}, (jvmtiEventCallbacks) {.VMDeath = died});
    return TRY(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_VM_DEATH, NULL);
}

JNIEXPORT void JNICALL Agent_OnUnload(JavaVM *vm) {
    SAY("unload");
}
