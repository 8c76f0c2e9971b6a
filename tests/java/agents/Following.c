#include "debugging.h"

static jint starts_steps, steps_left;

// Null also for the program's scaffolding.
static const char *shown(jmethodID method) {
    const char *name = method ? name_within("Following", method) : NULL;
    int is_scaffolding = name && (!strcmp(name, "show") || !strcmp(name, "switchEvent") || !strncmp(name, "lambda", 6));
    return is_scaffolding ? NULL : name;
}

static void consider_steps(jvmtiEvent event, jthread thread) {
    if (starts_steps != (jint) event) return;
    starts_steps = 0;
    steps_left = 3;
    switch_event(JVMTI_EVENT_SINGLE_STEP, thread, 1);
}

static void on_step(jvmtiEnv *env, JNIEnv *jni, jthread thread, jmethodID method, jlocation at) {
    if (shown(method)) SAY("step %s@%d", shown(method), (int) at);
    if (steps_left > 0 && --steps_left == 0) switch_event(JVMTI_EVENT_SINGLE_STEP, thread, 0);
}

static void on_breakpoint(jvmtiEnv *env, JNIEnv *jni, jthread thread, jmethodID method, jlocation at) {
    SAY("breakpoint %s@%d", shown(method), (int) at);
}

static void on_entry(jvmtiEnv *env, JNIEnv *jni, jthread thread, jmethodID method) {
    if (!shown(method)) return;
    SAY("entry %s", shown(method));
    consider_steps(JVMTI_EVENT_METHOD_ENTRY, thread);
}

static void on_exit_of(jvmtiEnv *env, JNIEnv *jni, jthread thread, jmethodID method, jboolean throws, jvalue result) {
    char *descriptor;
    if (!shown(method)) return;
    MUST(GetMethodName, method, NULL, &descriptor, NULL);
    SAY("exit %s %s %d", shown(method), throws ? "throwing" : "returning", !throws && strstr(descriptor, ")I") ? result.i : 0);
}

static void on_frame_pop(jvmtiEnv *env, JNIEnv *jni, jthread thread, jmethodID method, jboolean throws) {
    jint depth;
    MUST(GetFrameCount, thread, &depth);
    SAY("frame pop %s at depth %d, throwing %d", shown(method), depth, throws);
}

static void on_throw(jvmtiEnv *env, JNIEnv *jni, jthread thread, jmethodID method, jlocation at, jobject exception,
                     jmethodID catcher, jlocation handler) {
    if (shown(method)) SAY("throw %s@%d to %s@%d", shown(method), (int) at, shown(catcher), (int) handler);
}

static void on_catch(jvmtiEnv *env, JNIEnv *jni, jthread thread, jmethodID method, jlocation at, jobject exception) {
    if (!shown(method)) return;
    jmethodID top;
    jlocation top_at;
    MUST(GetFrameLocation, thread, 0, &top, &top_at);
    SAY("catch %s@%d, with the top frame there: %d", shown(method), (int) at, top == method && top_at == at);
    consider_steps(JVMTI_EVENT_EXCEPTION_CATCH, thread);
}

static void on_access(jvmtiEnv *env, JNIEnv *jni, jthread thread, jmethodID method, jlocation at, jclass holder,
                      jobject object, jfieldID field) {
    char *name;
    MUST(GetFieldName, holder, field, &name, NULL, NULL);
    SAY("access %s@%d: %s, %s", shown(method), (int) at, name, object ? "of an object" : "static");
}

static void on_modification(jvmtiEnv *env, JNIEnv *jni, jthread thread, jmethodID method, jlocation at, jclass holder,
                            jobject object, jfieldID field, char type, jvalue value) {
    long number = type == 'J' ? value.j : (*jni)->GetArrayLength(jni, value.l);
    SAY("modification %s@%d: %c %ld, %s", shown(method), (int) at, type, number, object ? "of an object" : "static");
}

JNIEXPORT void Java_Following_switchEvent(JNIEnv *jni, jclass own, jint event, jthread thread, jboolean is_on) {
    switch_event(event, thread, is_on);
}

JNIEXPORT jint Java_Following_breakpoint(JNIEnv *jni, jclass own, jclass holder, jstring name, jint line, jboolean is_set) {
    jmethodID method = method_named(jni, holder, name);
    jlocation at = start_of_line(method, line);
    return is_set ? TRY(SetBreakpoint, method, at) : TRY(ClearBreakpoint, method, at);
}

JNIEXPORT jint Java_Following_watch(JNIEnv *jni, jclass own, jstring name, jstring type, jboolean writes, jboolean is_set) {
    const char *text = (*jni)->GetStringUTFChars(jni, name, NULL), *descriptor = (*jni)->GetStringUTFChars(jni, type, NULL);
    jfieldID field = (*descriptor == 'J' ? (*jni)->GetStaticFieldID : (*jni)->GetFieldID)(jni, own, text, descriptor);
    if (writes) return is_set ? TRY(SetFieldModificationWatch, own, field) : TRY(ClearFieldModificationWatch, own, field);
    return is_set ? TRY(SetFieldAccessWatch, own, field) : TRY(ClearFieldAccessWatch, own, field);
}

JNIEXPORT void Java_Following_stepAfter(JNIEnv *jni, jclass own, jint event) {
    starts_steps = event;
}

JNIEXPORT jint Java_Following_notifyPop(JNIEnv *jni, jclass own, jint depth) {
    return TRY(NotifyFramePop, NULL, depth);
}

JNIEXPORT void Java_Following_addThroughJni(JNIEnv *jni, jclass own, jobject holder) {
    jfieldID total = (*jni)->GetStaticFieldID(jni, own, "total", "J"), cells = (*jni)->GetFieldID(jni, own, "cells", "[I");
    (*jni)->SetStaticLongField(jni, own, total, (*jni)->GetStaticLongField(jni, own, total) + 5);
    (*jni)->SetObjectField(jni, holder, cells, (*jni)->GetObjectField(jni, holder, cells));
}

JNIEXPORT void Java_Following_failThroughJni(JNIEnv *jni, jclass own, jboolean clears) {
    (*jni)->CallStaticVoidMethod(jni, own, (*jni)->GetStaticMethodID(jni, own, "fail", "()V"));
    if (clears) (*jni)->ExceptionClear(jni);
}

JNIEXPORT void Java_Following_failInJni(JNIEnv *jni, jclass own) {
    (*jni)->ThrowNew(jni, (*jni)->FindClass(jni, "java/lang/Error"), "from C");
}

JNIEXPORT jint Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    jvmtiCapabilities capabilities = {
        .can_generate_single_step_events = 1, .can_generate_breakpoint_events = 1, .can_generate_exception_events = 1,
        .can_generate_method_entry_events = 1, .can_generate_method_exit_events = 1, .can_generate_frame_pop_events = 1,
        .can_generate_field_access_events = 1, .can_generate_field_modification_events = 1, .can_get_line_numbers = 1,
    };
    jvmtiEventCallbacks callbacks = {
        .SingleStep = on_step, .Breakpoint = on_breakpoint, .MethodEntry = on_entry, .MethodExit = on_exit_of,
        .FramePop = on_frame_pop, .Exception = on_throw, .ExceptionCatch = on_catch, .FieldAccess = on_access,
        .FieldModification = on_modification,
    };
    return start_agent(vm, capabilities, callbacks);
}
