#include "agent.h"

static JavaVM *machine;

static int phase(jvmtiEnv *env) {
    jvmtiPhase phase;
    (*env)->GetPhase(env, &phase);
    return phase;
}

static void show_potential(const char *whose, jvmtiEnv *env) {
    union { jvmtiCapabilities capabilities; unsigned long long bits; } potential;
    (*env)->GetPotentialCapabilities(env, &potential.capabilities);
    SAY("%s can have %llx", whose, potential.bits);
}

static jvmtiEnv *another(void) {
    jvmtiEnv *env;
    (*machine)->GetEnv(machine, (void **) &env, JVMTI_VERSION_1_2);
    return env;
}

static void JNICALL started(jvmtiEnv *env, JNIEnv *jni) {
    SAY("start of the %s one in phase %d, the first is in %d", env == jvmti ? "first" : "early", phase(env), phase(jvmti));
    char *value;
    SHOW(GetSystemProperty, "given", &value);
}

static void JNICALL initialized(jvmtiEnv *env, JNIEnv *jni, jthread thread) {
    SAY("init in phase %d, with a thread: %d", phase(env), thread != NULL);
    show_potential("the first", jvmti);
    show_potential("a late one", another());
    SHOW(SetSystemProperty, "given", "3");
    jvmtiEnv *hooked = another();
    (*hooked)->SetEventNotificationMode(hooked, JVMTI_ENABLE, JVMTI_EVENT_CLASS_FILE_LOAD_HOOK, NULL);
    show_potential("one that has seen class files", hooked);
    SAY("disposed of: %d", (*hooked)->DisposeEnvironment(hooked));
}

static void JNICALL died(jvmtiEnv *env, JNIEnv *jni) {
    SAY("death in phase %d", phase(env));
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    void *jni;
    char *value;
    machine = vm;
    SAY("options %s, JNI %d", options, (*vm)->GetEnv(vm, &jni, JNI_VERSION_1_2));
    jvmtiEventCallbacks callbacks = {.VMStart = started, .VMInit = initialized, .VMDeath = died};
    start_agent(vm, (jvmtiCapabilities) {.can_suspend = 1, .can_pop_frame = 1}, callbacks);
    SAY("phase %d", phase(jvmti));
    show_potential("the first", jvmti);
    show_potential("a second", another());
    MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_VM_START, NULL);
    MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_VM_INIT, NULL);
    MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_VM_DEATH, NULL);
#ifdef JNI_VERSION_9
    jvmtiEnv *early = another();
    (*early)->AddCapabilities(early, &(jvmtiCapabilities) {.can_generate_early_vmstart = 1});
    (*early)->SetEventCallbacks(early, &callbacks, sizeof callbacks);
    (*early)->SetEventNotificationMode(early, JVMTI_ENABLE, JVMTI_EVENT_VM_START, NULL);
#endif
    SHOW(SetSystemProperty, "given", "2");
    SHOW(SetSystemProperty, "java.vm.name", "other");
    SHOW(SetSystemProperty, "unknown", "2");
    SHOW(GetSystemProperty, "unknown", &value);
    MUST(GetSystemProperty, "given", &value);
    SAY("given %s", value);
    SHOW(AddToSystemClassLoaderSearch, "added.jar");
    return JNI_OK;
}

JNIEXPORT void JNICALL Agent_OnUnload(JavaVM *vm) {
    SAY("unload in phase %d", phase(jvmti));
}
