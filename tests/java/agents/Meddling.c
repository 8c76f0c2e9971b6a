#include "debugging.h"

enum { READ, WRITE, POP, RETURN, RETURN_AND_STOP };

static jint plan;
static jobject given;

static void read_locals(JNIEnv *jni, jthread thread) {
    jint small;
    jlong big;
    jdouble half;
    jfloat third;
    jobject object, receiver;
    MUST(GetLocalInt, thread, 0, 1, &small);
    MUST(GetLocalLong, thread, 0, 2, &big);
    MUST(GetLocalObject, thread, 0, 4, &object);
    MUST(GetLocalDouble, thread, 0, 5, &half);
    MUST(GetLocalFloat, thread, 0, 7, &third);
    SAY("%d %ld %s %g %g", small, big, (*jni)->GetStringUTFChars(jni, object, NULL), half, third);
    MUST(GetLocalObject, thread, 1, 1, &object);
    SAY("never read again: %s", (*jni)->GetStringUTFChars(jni, object, NULL));
    MUST(GetLocalInstance, thread, 0, &receiver);
    MUST(GetLocalObject, thread, 0, 0, &object);
    SAY("the receiver is the first: %d", (*jni)->IsSameObject(jni, object, receiver));
    // HotSpot 8 gives another error than the specified one.
    SAY("a static method has none: %d", TRY(GetLocalInstance, thread, 1, &receiver) != JVMTI_ERROR_NONE);
    SHOW(GetLocalInt, thread, 0, 4, &small);
    SHOW(GetLocalObject, thread, 0, 1, &object);
    SHOW(GetLocalFloat, thread, 0, 1, &third);
    SHOW(GetLocalInt, thread, 0, 3, &small);
    SHOW(GetLocalInt, thread, 0, 8, &small);
    SHOW(GetLocalInt, thread, 0, -1, &small);
    SHOW(GetLocalInt, thread, -1, 1, &small);
    SHOW(GetLocalInt, thread, 99, 1, &small);
    SHOW(GetLocalInt, thread, 0, 1, NULL);
    SHOW(SetLocalObject, thread, 0, 4, thread);
}

static void on_breakpoint(jvmtiEnv *env, JNIEnv *jni, jthread thread, jmethodID method, jlocation at) {
    MUST(ClearBreakpoint, method, at);
    if (plan == READ) {
        read_locals(jni, thread);
    } else if (plan == WRITE) {
        MUST(SetLocalInt, thread, 0, 1, -1);
        MUST(SetLocalLong, thread, 0, 2, 1L << 40);
        MUST(SetLocalObject, thread, 0, 4, given);
        MUST(SetLocalDouble, thread, 0, 5, 0.25);
        MUST(SetLocalFloat, thread, 0, 7, 1.5f);
        MUST(SetLocalInt, thread, 1, 0, 44);
    } else if (plan == POP) {
        MUST(PopFrame, thread);
    } else if (given) {
        SHOW(ForceEarlyReturnObject, thread, thread);
        MUST(ForceEarlyReturnObject, thread, given);
    } else {
        SHOW(ForceEarlyReturnLong, thread, 1);
        SHOW(ForceEarlyReturnVoid, thread);
        MUST(ForceEarlyReturnInt, thread, 55);
    }
}

static void on_throw(jvmtiEnv *env, JNIEnv *jni, jthread thread, jmethodID method, jlocation at, jobject exception,
                     jmethodID catcher, jlocation handler) {
    switch_event(JVMTI_EVENT_EXCEPTION, thread, 0);
    MUST(PopFrame, thread);
}

JNIEXPORT void Java_Meddling_meddle(JNIEnv *jni, jclass own, jstring name, jint line, jint how, jobject value) {
    jmethodID method = method_named(jni, own, name);
    plan = how;
    given = (*jni)->NewGlobalRef(jni, value);
    MUST(SetBreakpoint, method, start_of_line(method, line));
    switch_event(JVMTI_EVENT_BREAKPOINT, NULL, 1);
}

JNIEXPORT void Java_Meddling_popAtThrow(JNIEnv *jni, jclass own) {
    jthread thread;
    MUST(GetCurrentThread, &thread);
    switch_event(JVMTI_EVENT_EXCEPTION, thread, 1);
}

JNIEXPORT jboolean Java_Meddling_meddleWith(JNIEnv *jni, jclass own, jthread thread, jint how) {
    jmethodID method;
    jlocation at;
    MUST(SuspendThread, thread);
    MUST(GetFrameLocation, thread, 0, &method, &at);
    const char *name = name_within("Meddling", method);
    int is_there = name && strcmp(name, "spin") == 0;
    if (is_there && how == WRITE) MUST(SetLocalInt, thread, 0, 0, -2);
    if (is_there && how >= RETURN) MUST(ForceEarlyReturnInt, thread, 9);
    if (is_there && how == RETURN_AND_STOP) {
        MUST(StopThread, thread, (*jni)->AllocObject(jni, (*jni)->FindClass(jni, "java/lang/IllegalStateException")));
    }
    if (is_there && how == POP) MUST(PopFrame, thread);
    MUST(ResumeThread, thread);
    return is_there;
}

JNIEXPORT void Java_Meddling_popBlocked(JNIEnv *jni, jclass own, jthread blocked) {
    MUST(SuspendThread, blocked);
    SHOW(PopFrame, blocked);
    MUST(ResumeThread, blocked);
}

JNIEXPORT void Java_Meddling_refusals(JNIEnv *jni, jclass own, jthread running) {
    jint number;
    SHOW(PopFrame, running);
    SHOW(ForceEarlyReturnInt, running, 1);
    SHOW(PopFrame, own);
    SHOW(ForceEarlyReturnVoid, NULL);
    SHOW(GetLocalInt, NULL, 0, 0, &number);
    SAY("locals need suspension: %d", TRY(GetLocalInt, running, 0, 0, &number) == JVMTI_ERROR_THREAD_NOT_SUSPENDED);
}

JNIEXPORT jint Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    jvmtiCapabilities capabilities = {
        .can_generate_breakpoint_events = 1, .can_generate_exception_events = 1, .can_access_local_variables = 1,
        .can_pop_frame = 1, .can_force_early_return = 1, .can_suspend = 1, .can_get_line_numbers = 1,
        .can_signal_thread = 1,
    };
    return start_agent(vm, capabilities, (jvmtiEventCallbacks) {.Breakpoint = on_breakpoint, .Exception = on_throw});
}
