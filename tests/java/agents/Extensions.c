#include "agent.h"

static jniNativeInterface *original;
static _Thread_local int wrapped_calls;
static _Atomic int has_unloaded;

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    return start_agent(vm, (jvmtiCapabilities) {0}, (jvmtiEventCallbacks) {0});
}

static jdouble JNICALL get_double(JNIEnv *jni, jobject object, jfieldID field) {
    wrapped_calls++;
    return original->GetDoubleField(jni, object, field) + 100;
}

static void JNICALL set_double(JNIEnv *jni, jobject object, jfieldID field, jdouble value) {
    wrapped_calls++;
    original->SetDoubleField(jni, object, field, -value);
}

static jfloat JNICALL call_float(JNIEnv *jni, jobject object, jmethodID method, ...) {
    wrapped_calls++;
    va_list rest;
    va_start(rest, method);
    jfloat result = original->CallFloatMethodV(jni, object, method, rest);
    va_end(rest);
    return result;
}

JNIEXPORT void JNICALL Java_Extensions_wrap(JNIEnv *jni, jclass class, jboolean is_on) {
    if (!is_on) {
        SHOW(GetJNIFunctionTable, NULL);
        SHOW(SetJNIFunctionTable, NULL);
        MUST(SetJNIFunctionTable, original);
        return;
    }
    jniNativeInterface *changed;
    MUST(GetJNIFunctionTable, &original);
    MUST(GetJNIFunctionTable, &changed);
    changed->GetDoubleField = get_double;
    changed->SetDoubleField = set_double;
    changed->CallFloatMethod = call_float;
    MUST(SetJNIFunctionTable, changed);
    MUST(Deallocate, (unsigned char *) changed);
}

JNIEXPORT void JNICALL Java_Extensions_useJni(JNIEnv *jni, jobject object) {
    jclass class = (*jni)->GetObjectClass(jni, object);
    jfieldID whole = (*jni)->GetFieldID(jni, class, "whole", "I"), fraction = (*jni)->GetFieldID(jni, class, "fraction", "D");
    wrapped_calls = 0;
    (*jni)->SetIntField(jni, object, whole, 7);
    (*jni)->SetDoubleField(jni, object, fraction, 2.25);
    jfloat half = (*jni)->CallFloatMethod(jni, object, (*jni)->GetMethodID(jni, class, "half", "(FI)F"), 5.0f, 2);
    SAY("%d, %g and %g", (*jni)->GetIntField(jni, object, whole), (*jni)->GetDoubleField(jni, object, fraction), half);
    SAY("%d calls were wrapped", wrapped_calls);
}

static void JNICALL on_unload(jvmtiEnv *env, JNIEnv *jni, const char *name) { has_unloaded |= strcmp(name, "Extensions$Transient") == 0; }

static void show_parameters(const char *id, jint count, jvmtiParamInfo *parameters) {
    SAY("%s", id);
    for (int i = 0; i < count; i++) SAY("  of kind %d and type %d", parameters[i].kind, parameters[i].base_type);
}

JNIEXPORT void JNICALL Java_Extensions_listenForUnloading(JNIEnv *jni, jclass class) {
    jint count;
    jvmtiExtensionFunctionInfo *functions;
    jvmtiExtensionEventInfo *events;
    MUST(GetExtensionFunctions, &count, &functions);
    for (int i = 0; i < count; i++) show_parameters(functions[i].id, functions[i].param_count, functions[i].params);
    jboolean is_enabled = 0;
    must_succeed(functions[0].id, functions[0].func(jvmti, &is_enabled));
    SAY("classes are unloaded: %d", is_enabled);
    MUST(GetExtensionEvents, &count, &events);
    for (int i = 0; i < count; i++) show_parameters(events[i].id, events[i].param_count, events[i].params);
    MUST(SetExtensionEventCallback, events[0].extension_event_index, (jvmtiExtensionEvent) on_unload);
    // HotSpot needs this only since 21.
    TRY(SetEventNotificationMode, JVMTI_ENABLE, events[0].extension_event_index, NULL);
    SHOW(SetExtensionEventCallback, JVMTI_EVENT_VM_INIT, NULL);
}

JNIEXPORT jboolean JNICALL Java_Extensions_hasUnloadedTransient(JNIEnv *jni, jclass class) { return has_unloaded; }
